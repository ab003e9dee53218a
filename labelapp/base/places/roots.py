"""Which places the operator allows. It is asked again for every read."""

import os

from django.conf import settings

from labelapp.base.errors import clean_line
from labelapp.base.places.folder import Folder
from labelapp.base.places.protocol import Place, Unreachable
from prioritization.errors import InputError

S3 = "s3://"
NO_ROOTS = (
    "This install allows no folder or bucket. Its operator can name some in LABELAPP_SOURCE_ROOTS."
)


def clean_location(typed: str) -> str:
    """A folder's absolute path or s3://BUCKET/PREFIX, which is allowed and has files."""
    if not settings.SOURCE_ROOTS:
        raise InputError(NO_ROOTS)
    location = clean_line(typed, "A folder or prefix", 1000).rstrip("/") or "/"
    place = _allowed(location)
    if place is None:  # The same words whether it exists or not.
        raise InputError(
            f"{location} is not allowed. Give a folder or a prefix within "
            f"{' or '.join(settings.SOURCE_ROOTS)}, and outside the app's own storage."
        )
    try:
        place.check()
    except Unreachable as error:
        raise InputError(f"{error.strerror}. Check {location}.") from error
    return location


def place_at(location: str) -> Place:
    if place := _allowed(location):
        return place
    raise Unreachable("it is not within the roots that the operator allows")


def _allowed(location: str) -> Place | None:
    if location.startswith(S3):
        return _allowed_prefix(location)
    roots = [root for root in settings.SOURCE_ROOTS if not root.startswith(S3)]
    own = (
        settings.DATA_DIR,
        settings.MEDIA_ROOT,
        settings.RENDITION_DIR,
        settings.FILE_UPLOAD_TEMP_DIR,
    )
    folder = Folder(location, roots, own)
    return folder if os.path.isabs(location) and folder.is_allowed() else None  # noqa: PTH117


def _allowed_prefix(location: str) -> Place | None:
    roots = tuple(root.rstrip("/") + "/" for root in settings.SOURCE_ROOTS if root.startswith(S3))
    if not f"{location}/".startswith(roots):
        return None
    from labelapp.base.places.bucket import Prefix, is_plain  # boto3 is an extra

    address, own = location.removeprefix(S3) + "/", None
    if storage := settings.STORAGES["default"].get("OPTIONS"):
        own = f"{storage['bucket_name']}/{storage['location']}".rstrip("/") + "/"
    if not is_plain(address[:-1]) or (own and address.startswith(own)):
        return None
    return Prefix(address, settings.SOURCE_S3_ENDPOINT_URL, own)
