"""Image files to pixels. The model and the annotator both get their picture from here."""

import io
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numpy as np
from PIL import Image

from prioritization.archives.limits import DEFAULT_LIMITS, Limits
from prioritization.images.cores import core_count
from prioritization.images.depth import Range, Samples, split_range
from prioritization.images.formats.common import (
    JPEG_FORMATS,
    check_size,
    open_image,
    unloaded_orientation,
)
from prioritization.images.formats.opening import damage_explained, is_dicom, is_tiff, open_file
from prioritization.images.formats.pages import Page
from prioritization.images.metadata import png_bit_depth
from prioritization.images.transparency import made_opaque

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_EXTENSIONS = {"JPEG": ".jpg", "MPO": ".jpg", "JPEG2000": ".jp2", "HEIF": ".heic"}
_GREY_MODES = ("1", "L", "LA")
_TURN_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_PIXELS_COPIED_AT_ONCE = 2**22
# Below this mean file size decoding is mostly Python, and threads only fight over the GIL.
_THREADED_FILE_BYTES = 10_000
_MAX_THREADS = 8


def decode_image(
    data: bytes, limits: Limits = DEFAULT_LIMITS, *, at_least: int | None = None
) -> np.ndarray:
    """The upright picture as uint8, (H, W) if grey and (H, W, 3) otherwise.

    `data` is an image file, or the `data` of a pool's image. It gives its first page or frame.
    Colour profiles are ignored. `depth` and `transparency` say how it becomes 8-bit and opaque.

    With `at_least`, it may be smaller by a whole factor, with a shorter side of at least that
    many pixels. A JPEG is then decoded several times faster.
    """
    return _as_array(decode_picture(data, limits, at_least=at_least))


def decode_picture(
    data: bytes, limits: Limits = DEFAULT_LIMITS, *, at_least: int | None = None
) -> Image.Image:
    """As `decode_image`, in mode L or RGB. Copying a photograph costs as much as decoding it."""
    file, span = split_range(data)
    with damage_explained():
        picture = picture_of(open_file(file, limits).page(0, at_least), span, at_least)
        picture.load()
        return picture


def decode_images(
    datas: Sequence[bytes], limits: Limits = DEFAULT_LIMITS, *, at_least: int | None = None
) -> list[np.ndarray]:
    decode = partial(decode_image, limits=limits, at_least=at_least)
    return map_decoder(decode, datas, sum(map(len, datas)))


def map_decoder(
    decode: Callable[[_Item], _Result], files: Sequence[_Item], total_bytes: int
) -> list[_Result]:
    """`decode` of every file, in order, on threads if the files are large enough to gain."""
    threads = min(len(files), core_count(), _MAX_THREADS)
    if threads < 2 or total_bytes < _THREADED_FILE_BYTES * len(files):
        return [decode(file) for file in files]
    with ThreadPoolExecutor(threads) as executor:
        return list(executor.map(decode, files))


def picture_of(page: Page, span: Range | None, at_least: int | None = None) -> Image.Image:
    """Upright and opaque, in mode L or RGB."""
    image = page.content.as_image(span) if isinstance(page.content, Samples) else page.content
    mode = "L" if image.mode in _GREY_MODES else "RGB"
    if image.has_transparency_data:
        image = made_opaque(image)
    if image.mode != mode:
        image = image.convert(mode)
    if at_least and (factor := min(image.size) // at_least) > 1:
        image = image.reduce(factor)
    # Not ImageOps.exif_transpose, which also rewrites the EXIF block and can fail on an odd one.
    turn = _TURN_UPRIGHT.get(page.orientation)
    return image if turn is None else image.transpose(turn)


def as_png(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    Image.fromarray(_as_array(picture)).save(file, "PNG", compress_level=1)  # with no metadata
    return file.getvalue()


def exported_file(data: bytes, limits: Limits = DEFAULT_LIMITS) -> bytes:
    """The file as uploaded, or a PNG if that file has other pages or may name a patient."""
    file, span = split_range(data)
    if is_dicom(file) or is_tiff(file):
        with damage_explained():
            opened = open_file(file, limits)
            if is_dicom(file) or opened.contents().pages > 1:
                return as_png(picture_of(opened.page(0), span))
    return file


def plain_form(data: bytes, limits: Limits = DEFAULT_LIMITS) -> tuple[str, int] | None:
    """The format and EXIF orientation of a JPEG or PNG that any viewer decodes as we do."""
    if is_dicom(data) or not data.startswith((b"\xff\xd8", b"\x89PNG")):
        return None
    with damage_explained():
        image = open_image(data)
        check_size(image, len(data), limits)
        orientation = unloaded_orientation(image, data)
        if image.format in JPEG_FORMATS:
            return ("JPEG", orientation) if image.mode in ("L", "RGB") else None
        is_plain = png_bit_depth(data) <= 8 and not image.has_transparency_data
        return ("PNG", orientation) if is_plain else None


def image_extension(data: bytes) -> str | None:
    """The usual ending of a name for this content, such as `.png`. None if it is no image."""
    if is_dicom(data) or is_tiff(data):
        return ".dcm" if is_dicom(data) else ".tiff"
    try:
        name = open_image(data).format
    except Exception:
        return None
    return _EXTENSIONS.get(name or "", f".{name}".lower())


def _as_array(picture: Image.Image) -> np.ndarray:
    """Copying a large picture in one piece would take its memory twice more."""
    width, height = picture.size
    if width * height <= _PIXELS_COPIED_AT_ONCE:
        return np.array(picture)
    pixels = np.empty((height, width, 3) if picture.mode == "RGB" else (height, width), np.uint8)
    rows = max(1, _PIXELS_COPIED_AT_ONCE // width)
    for top in range(0, height, rows):
        strip = picture.crop((0, top, width, min(top + rows, height)))
        pixels[top : top + rows] = np.asarray(strip)
    return pixels
