from django.http import HttpResponse
from ninja import Router
from ninja.errors import HttpError

from labelapp.base.image_urls import image_version
from labelapp.base.places.protocol import Unreachable
from labelapp.core.pools.content import Unavailable
from labelapp.core.pools.models import Image
from labelapp.core.pools.renditions import Kind, picture, quick_picture
from labelapp.web.access import fetch
from labelapp.web.gateway.lanes import postpone
from labelapp.web.requests import SignedInRequest
from prioritization.images.browser import content_type

router = Router(tags=["Pools"])


@router.get("/images/{int:image_id}", url_name="image")
def get_image(request: SignedInRequest, image_id: int) -> HttpResponse:
    """The picture as the model is given it: upright and opaque, in a format that browsers show."""
    return _respond(request, image_id, "full")


@router.get("/images/{int:image_id}/preview")
def get_preview(request: SignedInRequest, image_id: int) -> HttpResponse:
    """The same picture within 1,600 pixels and 280 KB."""
    return _respond(request, image_id, "preview")


@router.get("/images/{int:image_id}/thumbnail")
def get_thumbnail(request: SignedInRequest, image_id: int) -> HttpResponse:
    """The same picture within 400 pixels and 27 KB. One of up to 256 pixels stays exact."""
    return _respond(request, image_id, "thumbnail")


def _respond(request: SignedInRequest, image_id: int, kind: Kind) -> HttpResponse:
    image = fetch(request.user, Image, image_id)
    try:
        if not (content := quick_picture(image, kind)):
            # Two lanes, so that the desk's next image does not wait for someone's whole gallery.
            if postpone(request, "thumbnails" if kind == "thumbnail" else "large pictures"):
                return HttpResponse()
            content = picture(image, kind)
    except Unavailable:  # Not 410, which browsers remember: the file may come back.
        raise HttpError(404, "The image's file has changed or gone.") from None
    except Unreachable as error:
        raise HttpError(503, f"{error.strerror}.") from error
    # Ids start again in a new data folder, so only an address with the digest may be cached.
    is_exact = request.GET.get("v") == image_version(image.digest)
    caching = "private, max-age=86400, immutable" if is_exact else "private, no-cache"
    headers = {"Cache-Control": caching}
    return HttpResponse(content, content_type=content_type(content), headers=headers)
