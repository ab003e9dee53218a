from typing import NamedTuple

from django.urls import reverse

from prioritization.images.renditions import EXACT_SIDE


class ImageUrls(NamedTuple):
    image_url: str
    preview_url: str
    thumbnail_url: str


def image_version(digest: str) -> str:
    """It lets a browser keep the image for good. Change its length when decoding changes."""
    return digest[:12]


def image_urls(image_id: int, digest: str, width: int, height: int) -> ImageUrls:
    path, query = reverse("api:image", args=[image_id]), f"?v={image_version(digest)}"
    if max(width, height) <= EXACT_SIDE:  # All three are the same picture, so one download does.
        return ImageUrls(*[path + query] * 3)
    return ImageUrls(path + query, f"{path}/preview{query}", f"{path}/thumbnail{query}")
