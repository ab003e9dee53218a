"""Drop the metadata that a browser would apply and the model does not, without re-encoding."""

from PIL import ExifTags, Image

_PNG_SIGNATURE_BYTES = 8
_PNG_PICTURE_CHUNKS = (b"IHDR", b"PLTE", b"IDAT", b"IEND")

_JPEG_START_OF_SCAN = 0xDA
_JPEG_END = b"\xff\xd9"
# APP0 (JFIF) and APP14 (Adobe) stay: they say how the colours are encoded.
_JPEG_METADATA = {*range(0xE1, 0xEE), 0xEF, 0xFE}


def png_bit_depth(data: bytes) -> int:
    return data[24]


def bare_png(data: bytes) -> bytes | None:
    """The file without gamma, colour profile or animation. None if it is oddly formed."""
    kept, start = [data[:_PNG_SIGNATURE_BYTES]], _PNG_SIGNATURE_BYTES
    while start < len(data):
        kind = data[start + 4 : start + 8]
        end = start + 12 + int.from_bytes(data[start : start + 4])
        if kind in _PNG_PICTURE_CHUNKS:
            kept.append(data[start:end])
        if kind == b"IEND":
            return b"".join(kept)
        start = end
    return None


def bare_jpeg(data: bytes, orientation: int) -> bytes | None:
    """The file with no metadata but its orientation. None if it is oddly formed."""
    kept, start = [data[:2], _orientation_segment(orientation)], 2
    while start + 4 <= len(data) and data[start] == 0xFF and 0xC0 <= data[start + 1] < 0xFF:
        marker = data[start + 1]
        if marker == _JPEG_START_OF_SCAN:
            return b"".join([*kept, data[start:]])
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        if marker not in _JPEG_METADATA:
            kept.append(data[start:end])
        start = end
    return None


def has_trailer(jpeg: bytes) -> bool:
    """Phones append more pictures, a video or notes."""
    return jpeg.find(_JPEG_END) != len(jpeg) - len(_JPEG_END)


def _orientation_segment(orientation: int) -> bytes:
    if orientation == 1:
        return b""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    body = exif.tobytes()
    return b"\xff\xe1" + (len(body) + 2).to_bytes(2) + body
