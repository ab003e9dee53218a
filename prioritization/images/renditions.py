"""Smaller copies of the picture that `decode_image` gives, with a bound on their bytes."""

import io
from typing import NamedTuple

from PIL import Image

from prioritization.archives.limits import DEFAULT_LIMITS, Limits
from prioritization.images.browser import unconverted
from prioritization.images.decoding import decode_image

# No pixel of an image this small is changed, since single pixels may be what fools a model.
EXACT_SIDE = 256
_QUALITIES = (82, 70, 55)
_SHRINK = 0.8
_BEST_PNG_RATIO = 4  # A photograph compresses less, so trying would only cost time.


class Bounds(NamedTuple):
    side: int  # the longer one
    file_bytes: int


THUMBNAIL = Bounds(400, 27_000)
PREVIEW = Bounds(1600, 280_000)


def rendition(
    data: bytes, size: tuple[int, int], bounds: Bounds, limits: Limits = DEFAULT_LIMITS
) -> bytes:
    """An upright PNG or JPEG without metadata. `size` is the picture's width and height.

    It is exact if that fits the bounds, and always up to `EXACT_SIDE`.
    """

    def is_allowed(file: bytes) -> bool:
        return max(size) <= EXACT_SIDE or len(file) <= bounds.file_bytes

    fits = max(size) <= bounds.side
    if fits and (file := unconverted(data, limits, with_tags=False)) and is_allowed(file):
        return file
    wanted = _scaled(size, min(1, bounds.side / max(size)))
    pixels = decode_image(data, limits, at_least=min(wanted))
    picture = Image.fromarray(pixels)
    may_compress = max(size) <= EXACT_SIDE or pixels.size <= _BEST_PNG_RATIO * bounds.file_bytes
    if fits and may_compress and is_allowed(png := _encoded(picture, "PNG")):
        return png
    return _jpeg_within(picture, wanted, bounds.file_bytes)


def _jpeg_within(picture: Image.Image, size: tuple[int, int], file_bytes: int) -> bytes:
    while True:
        picture = picture.resize(size, Image.Resampling.BICUBIC)
        for quality in _QUALITIES:
            if len(file := _encoded(picture, "JPEG", quality=quality, optimize=True)) <= file_bytes:
                return file
        size = _scaled(size, _SHRINK)


def _scaled(size: tuple[int, int], factor: float) -> tuple[int, int]:
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def _encoded(picture: Image.Image, kind: str, **options: int) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()
