"""Stored images as files that a browser shows."""

import io

from PIL import Image

from prioritization.archives.limits import DEFAULT_LIMITS, Limits
from prioritization.images.decoding import decode_image, plain_form
from prioritization.images.metadata import bare_jpeg, bare_png


def browser_image(data: bytes, limits: Limits = DEFAULT_LIMITS) -> tuple[bytes, str]:
    """Bytes and a content type that a browser shows as the picture `decode_image` gives."""
    # Re-encoding is the last resort: it is slow, and makes a photograph many times larger.
    match plain_form(data, limits):
        case "JPEG", orientation if bare := bare_jpeg(data, orientation):
            return bare, "image/jpeg"
        case "PNG", 1 if bare := bare_png(data):
            return bare, "image/png"
    buffer = io.BytesIO()
    Image.fromarray(decode_image(data, limits)).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue(), "image/png"
