"""The few bytes of a picture by which its near-duplicates are found."""

from collections.abc import Iterable

import numpy as np
from PIL import Image

SIDE = 24
DECODED_SIDE = 256  # A picture reduced this far gives nearly the thumbnail of the whole one.
# Projects store these, so changing them takes a migration.
THUMBNAIL = np.dtype([("grey", np.uint8, (SIDE, SIDE)), ("colour", np.uint8, 3)])


def thumbnail(pixels: np.ndarray) -> bytes:
    """A `THUMBNAIL` of uint8 (H, W) or (H, W, 3): the picture as a grey square, and its colour."""
    small = Image.fromarray(pixels).resize((SIDE, SIDE), Image.Resampling.BICUBIC, reducing_gap=3)
    colour = small.reduce(SIDE).convert("RGB")
    return small.convert("L").tobytes() + colour.tobytes()


def as_array(thumbnails: Iterable[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(thumbnails), THUMBNAIL)
