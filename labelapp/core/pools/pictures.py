"""Turns pixels at a model's input into a picture that preprocessing gives back."""

import hashlib
import io
import math

import numpy as np
import PIL.Image

from prioritization.classifiers.spec import Spec
from prioritization.images.entries import PoolImage
from prioritization.images.thumbnails import thumbnail


def as_pool_image(name: str, pixels: np.ndarray, spec: Spec) -> PoolImage:
    """`pixels` are uint8 (height, width, channels)."""
    framed = _with_margin(pixels, spec)
    data, (height, width) = png(framed), framed.shape[:2]
    small = thumbnail(_as_pillow_takes(framed))
    return PoolImage(name, data, hashlib.sha256(data).hexdigest(), width, height, small)


def png(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    PIL.Image.fromarray(_as_pillow_takes(pixels)).save(file, "PNG")
    return file.getvalue()


def _as_pillow_takes(pixels: np.ndarray) -> np.ndarray:
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


def _with_margin(pixels: np.ndarray, spec: Spec) -> np.ndarray:
    """Adds what the spec's crop will take off. Resizing the image again would undo an attack."""
    if not spec.resize:
        return pixels
    resized = (spec.resize, spec.resize) if isinstance(spec.resize, int) else spec.resize
    spare = [outer - inner for outer, inner in zip(resized, pixels.shape[:2], strict=True)]
    whole = math.floor if spec.crop_rounding == "down" else round
    margins = [(whole(each / 2), each - whole(each / 2)) for each in spare]
    return np.pad(pixels, [*margins, (0, 0)], mode="edge")
