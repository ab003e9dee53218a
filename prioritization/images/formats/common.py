"""The formats that Pillow reads, each of which gives one picture."""

import io
import re
import threading
from contextlib import nullcontext
from dataclasses import replace
from functools import cache

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin

from prioritization.archives.limits import DEFAULT_LIMITS, Limits
from prioritization.images.depth import Range, Samples
from prioritization.images.formats.pages import Contents, Page
from prioritization.images.metadata import png_bit_depth
from prioritization.images.pixel_limits import LARGE_PIXELS, check_not_a_bomb, check_pixel_count

JPEG_FORMATS = ("JPEG", "MPO")
# Pillow knows more formats, but some of them (EPS) hand the file to another program.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "JPEG2000", "AVIF")
_SIXTEEN_BITS = re.compile(
    rb"""\x89PNG.{20}\x10
    | P[256] (?: (?:\s|\#[^\n]*+)++ \d++ ){2} (?:\s|\#[^\n]*+)++ 65535 \s
    | (?: \0\0\0\x0cjP .{0,1000}? )? \xff\x4f\xff\x51 .{36} \0\x01\x0f  # grey JPEG 2000""",
    re.VERBOSE | re.DOTALL,
)
_PNG_TAGS = re.compile(rb"eXIf|Raw profile type exif|XML:com.adobe.xmp")
_LARGE_IMAGE = threading.Lock()

# Pillow's own reader lacks some layouts, such as colour stored plane by plane.
TiffImagePlugin.READ_LIBTIFF = True
# Pillow's default warns of a 108-megapixel photograph, and refuses one of 200.
Image.MAX_IMAGE_PIXELS = DEFAULT_LIMITS.max_pixels


class CommonFile:
    def __init__(self, data: bytes, limits: Limits) -> None:
        self._data, self._limits = data, limits

    def contents(self) -> Contents:
        return Contents(needs_range=bool(_SIXTEEN_BITS.match(self._data)))

    def page(self, index: int = 0, at_least: int | None = None) -> Page:
        image = open_image(self._data)
        size = image.size
        check_size(image, len(self._data), self._limits)
        if _SIXTEEN_BITS.match(self._data):
            return Page(self._sixteen_bits(image), size, unloaded_orientation(image, self._data))
        if at_least and image.format in JPEG_FORMATS:
            image.draft(None, (at_least, at_least))
        load(image)
        if image.format == "PNG":
            _scale_transparent_grey(image, png_bit_depth(self._data))
        size = size if image.format in JPEG_FORMATS else image.size  # Loading turns a TIFF.
        return Page(_content_of(image), size, orientation_of(image))

    def _sixteen_bits(self, image: Image.Image) -> Samples:
        """Pillow drops the low bytes of colour, where most of a 12-bit picture is."""
        if image.format == "PNG":
            from imagecodecs import png_decode

            return Samples.of_channels(png_decode(self._data))
        if image.mode == "RGB":
            count, start = 3 * image.width * image.height, image.tile[0].offset  # type: ignore[attr-defined]
            values = np.frombuffer(self._data, ">u2", count, start)
            return Samples(values.reshape(image.height, image.width, 3))
        return Samples(np.asarray(image).astype(np.uint16))


def open_image(data: bytes) -> Image.Image:
    formats = _formats_with_heif() if data[4:8] == b"ftyp" else _FORMATS
    return Image.open(io.BytesIO(data), formats=formats)


def check_size(image: Image.Image, file_bytes: int, limits: Limits) -> None:
    check_pixel_count(*image.size, limits)
    check_not_a_bomb(image.width * image.height, file_bytes, is_jpeg=image.format in JPEG_FORMATS)


def load(image: Image.Image) -> None:
    """Large images wait for each other, since a decoder can need several times their memory."""
    with _LARGE_IMAGE if image.width * image.height > LARGE_PIXELS else nullcontext():
        image.load()


def orientation_of(image: Image.Image) -> int:
    if not image.info:
        return 1
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, OSError):  # Viewers also show a picture with broken EXIF.
        return 1
    return int(orientation) if orientation in range(1, 9) else 1


def unloaded_orientation(image: Image.Image, data: bytes) -> int:
    """A PNG's tags may follow its pixels, and Pillow then finds them only by decoding it."""
    if image.format == "PNG":
        if not _PNG_TAGS.search(data):
            return 1
        load(image)
    return orientation_of(image)


def _content_of(image: Image.Image) -> Image.Image | Samples:
    if image.mode[0] not in "IF":
        return image
    samples = Samples(np.asarray(image))
    # Pillow has stretched to 16 bits the integers of a file that states a smaller depth.
    return samples if image.mode == "F" else replace(samples, stated=Range.of_bits(16))


@cache
def _formats_with_heif() -> tuple[str, ...]:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return (*_FORMATS, "HEIF")


def _scale_transparent_grey(image: Image.Image, depth: int) -> None:
    """Pillow brings a PNG's samples to 8 bits, but not the grey that marks transparency."""
    grey = image.info.get("transparency")
    if image.mode == "L" and depth < 8 and isinstance(grey, int) and grey < 2**depth:
        image.info["transparency"] = grey * 255 // (2**depth - 1)
