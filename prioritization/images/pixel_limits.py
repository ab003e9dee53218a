"""Refuses, before it is decoded, an image that would take too much memory."""

from prioritization.archives.limits import Limits
from prioritization.errors import InputError

# Up to this size an image may be as blank as it likes. A larger one needs bytes to show for it.
LARGE_PIXELS = 64_000_000
_PIXELS_PER_BYTE = 50
_JPEG_PIXELS_PER_BYTE = 300  # more, since it can be decoded at an eighth of its size


def check_pixel_count(width: int, height: int, limits: Limits) -> None:
    if width * height > limits.max_pixels:
        raise InputError(
            f"The image is {width} x {height} pixels, over the limit of {limits.max_pixels:,}. "
            "Scale it down."
        )


def check_not_a_bomb(pixels: int, file_bytes: int, *, is_jpeg: bool = False) -> None:
    per_byte = _JPEG_PIXELS_PER_BYTE if is_jpeg else _PIXELS_PER_BYTE
    if pixels > max(LARGE_PIXELS, per_byte * file_bytes):
        raise InputError(
            f"The image has too many pixels ({pixels:,}) for a file of {file_bytes:,} bytes, as a "
            "decompression bomb does. Scale it down."
        )


def check_pages(unpacked_bytes: int, file_bytes: int, limits: Limits) -> None:
    if unpacked_bytes > max(limits.max_file_bytes, limits.max_expansion * file_bytes):
        raise InputError(
            f"The file's pages unpack to more than {limits.max_expansion} times its size, as a "
            "decompression bomb does. Save each page as a file of its own."
        )
