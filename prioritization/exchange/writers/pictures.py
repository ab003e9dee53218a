"""Stored images as files that other tools open, and show as the annotators saw them."""

import io
from collections.abc import Collection

from PIL import Image, ImageFile, TiffImagePlugin

from prioritization.errors import InputError
from prioritization.exchange.file_index import IMAGE_ENDING
from prioritization.images.decoding import decode_image, exported_file, image_extension
from prioritization.images.metadata import png_bit_depth

IN_BROWSERS = (".jpg", ".jpeg", ".png", ".webp", ".bmp")
IN_LIBRARIES = (*IN_BROWSERS, ".tif", ".tiff", ".pbm", ".pgm", ".ppm", ".pnm")  # Pillow and OpenCV
_LOSSY = (".heic", ".avif")  # As PNG, a phone's photograph would be ten times larger.


def picture_file(stored: bytes, file_name: str, opened: Collection[str]) -> tuple[bytes, str]:
    """The file and its extension: as uploaded, if a tool for the `opened` ones shows it right."""
    data = exported_file(stored)
    ending = image_extension(data) or ""
    own = match[0] if (match := IMAGE_ENDING.search(file_name)) else ""
    if ending in opened and _looks_the_same_everywhere(data):
        # `datasets` knows .jpg and .JPG, but not .Jpg.
        is_known = own.lower() in opened and (own.islower() or own.isupper())
        return data, own if is_known else ending
    try:
        picture = Image.fromarray(decode_image(stored))
    except InputError:  # Its label must be exported all the same.
        return data, own or ending or ".png"
    file = io.BytesIO()
    if ending in _LOSSY:
        picture.save(file, "JPEG", quality=95, subsampling=0)
        return file.getvalue(), ".jpg"
    picture.save(file, "PNG", compress_level=1)
    return file.getvalue(), own if own == ".PNG" else ".png"


def _looks_the_same_everywhere(data: bytes) -> bool:
    """Tools differ on deep samples, on what lies behind transparency, and on animations."""
    if data.startswith(b"\xff\xd8"):
        return True
    try:
        with Image.open(io.BytesIO(data)) as image:
            if not _has_plain_samples(image, data) or getattr(image, "is_animated", False):
                return False
            if not image.has_transparency_data:
                return True
            return image.convert("RGBA").getchannel("A").getextrema() == (255, 255)
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def _has_plain_samples(image: ImageFile.ImageFile, data: bytes) -> bool:
    """Of at most 8 bits. The mode alone does not tell, as Pillow calls 16-bit colour RGB."""
    if image.mode not in ("1", "L", "LA", "P", "RGB", "RGBA"):
        return False
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return bool(max(image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, (1,))) <= 8)
    if image.format == "PPM":
        return image.tile[0].codec_name == "raw"
    return image.format != "PNG" or png_bit_depth(data) <= 8
