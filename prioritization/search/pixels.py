"""Vectors of a picture's shapes and colour, for where no model or encoder has seen it."""

import numpy as np

from prioritization.images.thumbnails import SIDE
from prioritization.search.index import unit

_CELLS, _DIRECTIONS = 4, 8


def pixel_vectors(thumbnails: np.ndarray) -> np.ndarray:
    """float16 (N, width) from `THUMBNAIL`s: light and dark, the edges' directions, and colour."""
    grey = thumbnails["grey"].astype(np.float32)
    coarse = _summed(grey, SIDE // 2)
    down, across = np.gradient(grey, axis=(1, 2))
    direction = np.round(np.arctan2(down, across) / np.pi * _DIRECTIONS) % _DIRECTIONS
    strength = np.hypot(down, across)
    edges = np.hstack([_summed(strength * (direction == n), _CELLS) for n in range(_DIRECTIONS)])
    # As angles, so that every colour weighs the same, and flat pictures differ too.
    colour = thumbnails["colour"] * (np.pi / 255)
    parts = (
        _pattern(coarse),
        _pattern(edges**0.5),
        unit(np.hstack([np.cos(colour), np.sin(colour)])),
    )
    return unit(np.hstack(parts)).astype(np.float16)


def _summed(planes: np.ndarray, cells: int) -> np.ndarray:
    side = SIDE // cells
    return planes.reshape(-1, cells, side, cells, side).sum(axis=(2, 4)).reshape(-1, cells**2)


def _pattern(values: np.ndarray) -> np.ndarray:
    return unit(values - values.mean(axis=1, keepdims=True))
