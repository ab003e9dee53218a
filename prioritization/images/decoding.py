"""Image files to pixels. The model and the annotator both get their picture from here."""

import io
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import TypeVar

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError

from prioritization.archives.limits import DEFAULT_LIMITS, Limits
from prioritization.errors import InputError
from prioritization.images.cores import core_count
from prioritization.images.metadata import png_bit_depth

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Pillow knows more formats, but some of them (EPS) hand the file to another program.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "JPEG2000", "AVIF")
_EXTENSIONS = {"JPEG": ".jpg", "MPO": ".jpg", "JPEG2000": ".jp2", "HEIF": ".heic"}
_BACKGROUND = "white"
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
# Below this mean file size decoding is mostly Python, and threads only fight over the GIL.
_THREADED_FILE_BYTES = 10_000
_MAX_THREADS = 8

# Pillow's own reader gives noise for 16-bit colour stored plane by plane, as tifffile writes it.
TiffImagePlugin.READ_LIBTIFF = True


def decode_image(
    data: bytes, limits: Limits = DEFAULT_LIMITS, *, at_least: int | None = None
) -> np.ndarray:
    """The upright picture as uint8, (H, W) if grey and (H, W, 3) otherwise.

    Transparent parts lie over white, 16-bit samples keep their high byte, an animation gives
    its first frame, and colour profiles are ignored.

    With `at_least`, it may be smaller by a whole factor, with a shorter side of at least that
    many pixels. A JPEG is then decoded several times faster.
    """
    with _loaded(data, limits, at_least) as image:
        return _pixels(image, data, at_least)


def decode_images(
    datas: Sequence[bytes], limits: Limits = DEFAULT_LIMITS, *, at_least: int | None = None
) -> list[np.ndarray]:
    decode = partial(decode_image, limits=limits, at_least=at_least)
    return map_decoder(decode, datas, sum(map(len, datas)))


def exported_file(data: bytes, limits: Limits = DEFAULT_LIMITS) -> bytes:
    """A stored image as a file for other tools."""
    return data


def map_decoder(
    decode: Callable[[_Item], _Result], files: Sequence[_Item], total_bytes: int
) -> list[_Result]:
    """`decode` of every file, in order, on threads if the files are large enough to gain."""
    threads = min(len(files), core_count(), _MAX_THREADS)
    if threads < 2 or total_bytes < _THREADED_FILE_BYTES * len(files):
        return [decode(file) for file in files]
    with ThreadPoolExecutor(threads) as executor:
        return list(executor.map(decode, files))


def plain_form(data: bytes, limits: Limits = DEFAULT_LIMITS) -> tuple[str, int] | None:
    """The format and EXIF orientation of a JPEG or PNG that any viewer decodes as we do."""
    if not data.startswith((b"\xff\xd8", b"\x89PNG")):
        return None
    with _loaded(data, limits, at_least=1) as image:
        if image.format != "PNG":
            return ("JPEG", _orientation(image)) if image.mode in ("L", "RGB") else None
        is_plain = png_bit_depth(data) <= 8 and not image.has_transparency_data
        return ("PNG", _orientation(image)) if is_plain else None


def image_extension(data: bytes) -> str | None:
    """The usual ending of a name for this content, such as `.png`. None if it is no image."""
    try:
        with Image.open(io.BytesIO(data), formats=_formats(data)) as image:
            return _EXTENSIONS.get(image.format or "", f".{image.format}".lower())
    except Exception:
        return None


def check_pixel_count(width: int, height: int, limits: Limits) -> None:
    if width * height > limits.max_pixels:
        raise InputError(
            f"The image is {width} x {height} pixels, over the limit of {limits.max_pixels:,}. "
            "Scale it down."
        )


def _formats(data: bytes) -> tuple[str, ...]:
    return _formats_with_heif() if data[4:8] == b"ftyp" else _FORMATS


@cache
def _formats_with_heif() -> tuple[str, ...]:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return (*_FORMATS, "HEIF")


@contextmanager
def _loaded(data: bytes, limits: Limits, at_least: int | None = None) -> Iterator[Image.Image]:
    if not data:
        raise InputError("The file is empty. Copy it again from its source.")
    try:
        with Image.open(io.BytesIO(data), formats=_formats(data)) as image:
            check_pixel_count(*image.size, limits)
            if at_least and image.format in ("JPEG", "MPO"):
                image.draft(None, (at_least, at_least))
            image.load()
            yield image
    except (InputError, MemoryError):
        raise
    except UnidentifiedImageError:
        raise InputError(
            "The file is not an image in a known format. Save it as PNG or JPEG."
        ) from None
    except Image.DecompressionBombError:
        raise InputError("The image has too many pixels. Scale it down.") from None
    except Exception as error:  # Pillow's parsers raise a dozen types on damaged files.
        raise InputError(
            f"The image is damaged or cut short ({error}). Copy it again from its source."
        ) from error


def _pixels(image: Image.Image, data: bytes, at_least: int | None = None) -> np.ndarray:
    flat = _deep_grey(image) if image.mode[0] in "IF" else _opaque(image, data)
    if at_least and (factor := min(flat.size) // at_least) > 1:
        flat = flat.reduce(factor)
    # Not ImageOps.exif_transpose, which also rewrites the EXIF block and can fail on an odd one.
    turn = _TURN_UPRIGHT.get(_orientation(image))
    return np.array(flat if turn is None else flat.transpose(turn))


def _opaque(image: Image.Image, data: bytes) -> Image.Image:
    mode = "L" if image.mode in _GREY_MODES else "RGB"
    if image.has_transparency_data:
        if image.format == "PNG":
            _scale_transparent_colour(image, png_bit_depth(data))
        background = Image.new("RGBA", image.size, _BACKGROUND)
        image = Image.alpha_composite(background, image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)


def _orientation(image: Image.Image) -> int:
    if not image.info:
        return 1
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, OSError):  # Viewers also show a picture with broken EXIF.
        return 1
    return int(orientation) if orientation in _TURN_UPRIGHT else 1


def _scale_transparent_colour(image: Image.Image, depth: int) -> None:
    """Pillow brings a PNG's samples to 8 bits, but not the colour that marks transparency."""
    colour = image.info.get("transparency")
    if image.mode == "L" and depth < 8 and isinstance(colour, int) and colour < 2**depth:
        image.info["transparency"] = colour * 255 // (2**depth - 1)
    elif image.mode == "RGB" and depth == 16 and isinstance(colour, tuple):
        image.info["transparency"] = tuple(sample >> 8 for sample in colour)


def _deep_grey(image: Image.Image) -> Image.Image:
    """Grey of more than 8 bits, which Pillow's own conversion would clip to white."""
    if not (image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM")):
        raise InputError(
            "The image has signed, 32-bit or floating-point samples, whose range is unknown. "
            "Save it with 8 or 16 unsigned bits."
        )
    tags = getattr(image, "tag_v2", {})
    bits = tags.get(TiffImagePlugin.BITSPERSAMPLE, (16,))[0]
    samples = np.asarray(image)
    pixels = (samples >> (bits - 8)).astype(np.uint8)
    if tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0:  # zero is white
        pixels = 255 - pixels
    if "transparency" in image.info:
        pixels[samples == image.info["transparency"]] = 255
    return Image.fromarray(pixels)
