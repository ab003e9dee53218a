"""A counterexample's file, and the pictures made from it."""

import io

import numpy as np

from labelapp.base import files
from labelapp.core.pools.pictures import png
from prioritization.errors import InputError

FORMAT = 1


def to_bytes(original: np.ndarray, altered: np.ndarray) -> bytes:
    """Both are (height, width, channels), at the model's input."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, format=FORMAT, original=original, counterexample=altered)
    return buffer.getvalue()


def picture(file: str, view: str) -> bytes:
    """A PNG of either array, or of their "difference", in which grey is no change."""
    with np.load(io.BytesIO(files.read(file))) as arrays:
        if arrays["format"] != FORMAT:
            raise InputError("Another version stored this counterexample. Run the check again.")
        if view == "difference":
            change = arrays["counterexample"] - arrays["original"]
            pixels = 127.5 * (1 + change / (np.abs(change).max() or 1))
        else:
            pixels = arrays[view]
    return png(np.rint(pixels).clip(0, 255).astype(np.uint8))
