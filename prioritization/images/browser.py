"""Stored images as files that a browser shows."""

import io

from PIL import Image

from prioritization.archives.limits import DEFAULT_LIMITS, Limits
from prioritization.images.decoding import decode_image, plain_form
from prioritization.images.metadata import bare_jpeg, bare_png, has_trailer


def browser_image(data: bytes, limits: Limits = DEFAULT_LIMITS) -> tuple[bytes, str]:
    """Bytes and a content type that a browser shows as the picture `decode_image` gives."""
    # Re-encoding is the last resort: it is slow, and makes a photograph many times larger.
    file = unconverted(data, limits) or full_png(data, limits)
    return file, content_type(file)


def unconverted(data: bytes, limits: Limits, *, with_tags: bool = True) -> bytes | None:
    """The file without its metadata, if a browser decodes that as we do.

    `with_tags` allows a JPEG to keep its orientation tag, and whatever follows its picture.
    """
    match plain_form(data, limits):
        case "JPEG", orientation if bare := bare_jpeg(data, orientation):
            return bare if with_tags or (orientation == 1 and not has_trailer(bare)) else None
        case "PNG", 1:
            return bare_png(data)
    return None


def full_png(data: bytes, limits: Limits) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(decode_image(data, limits)).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def content_type(file: bytes) -> str:
    """Of a file from this module or from `renditions`."""
    return "image/png" if file.startswith(b"\x89PNG") else "image/jpeg"
