"""A picture's size from its file's header, and its place in a reduced decode."""

from dataclasses import dataclass

from prioritization.images.formats.common import JPEG_FORMATS, open_image, orientation_of
from prioritization.images.formats.opening import is_dicom

Box = tuple[float, float, float, float]  # left, top, right, bottom


@dataclass(frozen=True)
class Frame:
    width: int  # upright
    height: int
    is_jpeg: bool = False  # Only a JPEG decodes faster at reduced size.
    orientation: int = 1  # as in EXIF

    def in_reduced(self, box: Box, size: tuple[int, int]) -> Box:
        """The same part of the picture, in a copy of this size that is smaller by a whole factor.

        The copy's last stored row and column may stand for fewer pixels than the others.
        """
        factor = round(max(self.width, self.height) / max(size))
        left = size[0] - self.width / factor if self.orientation in (2, 3, 6, 7) else 0
        top = size[1] - self.height / factor if self.orientation in (3, 4, 7, 8) else 0
        x0, x1 = (min(size[0], max(0, left + x / factor)) for x in box[0::2])
        y0, y1 = (min(size[1], max(0, top + y / factor)) for y in box[1::2])
        return x0, y0, x1, y1


def frame_of(data: bytes) -> Frame | None:
    """None where the header does not tell. Only a JPEG's is certain, and turned upright."""
    if is_dicom(data):
        return None
    try:
        image = open_image(data)
    except Exception:  # Decoding it will say what is wrong, if anything is.
        return None
    if image.format not in JPEG_FORMATS:
        return Frame(*image.size)
    orientation = orientation_of(image)
    width, height = image.size[::-1] if orientation in (5, 6, 7, 8) else image.size
    return Frame(width, height, True, orientation)
