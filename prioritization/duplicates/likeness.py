"""How far apart two thumbnails are, once a light crop has been allowed for.

Positions run from -0.5 to 0.5 across a picture, and a blur is in a thumbnail's pixels.
"""

from functools import cache

import numpy as np

from prioritization.images.thumbnails import SIDE

OUTLINE_SIDE = 8
UNRELATED = 30  # about the distance between two photographs of different things

_OUTLINE_BLUR = 1.7
# What lies beyond these, blur included, is the margin that a crop may have taken.
_OUTLINE_REACH, _REACH = 0.31, 0.35
_MOST_SHIFT_AND_ZOOM = np.array([0.05, 0.12], np.float32)  # of each picture, towards the other
_COMPARING = (16, 1.0)  # With less blur, thin lines would differ by where the pixels' edges fall.
# The side and the blur of each round, and the correlation below which a pair is given up.
_ALIGNING = ((10, 1.6, -1.0), (12, 1.2, 0.8), (16, 1.0, 0.9), (16, 1.0, 0.9), (16, 1.0, 0.9))
_SHARED_GRID, _SAMPLING_BLUR = np.linspace(-0.43, 0.43, 26, dtype=np.float32), 0.55
_STEPS = 32 * SIDE  # positions at which a picture can be sampled
_FLAT = 0.5  # a spread of grey levels below which a picture has no pattern
_MOST_COLOUR_CHANGE, _MOST_IF_FLAT = 24, 1  # in a channel's mean, from 0 to 255


def outlines(thumbnails: np.ndarray) -> np.ndarray:
    """Unit vectors of the coarsest shapes. A near-duplicate's is among the nearest."""
    return _patterns(_view(_grey(thumbnails), _grid(OUTLINE_SIDE, _OUTLINE_REACH), _OUTLINE_BLUR))


def outline_distances(thumbnails: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From each of N thumbnails to its (N, K) `others`' outlines: a quick guess at `distances`.

    What a small shift or zoom could explain is left out.
    """
    grey, grid = _grey(thumbnails), _grid(OUTLINE_SIDE, _OUTLINE_REACH)
    still, slopes = _weights(grid, _OUTLINE_BLUR), []
    for nudge in (0.02, 0.04 * grid):  # a shift, and a zoom
        ahead, behind = (_weights(grid + each, _OUTLINE_BLUR) for each in (nudge, -nudge))
        slopes.append(_patterns(ahead @ grey @ still.T) - _patterns(behind @ grey @ still.T))
        slopes.append(_patterns(still @ grey @ ahead.T) - _patterns(still @ grey @ behind.T))
    moves = np.stack(slopes, axis=1)
    gaps = (others - outlines(thumbnails)[:, None]).transpose(0, 2, 1)
    left = gaps - moves.transpose(0, 2, 1) @ _least_squares(moves, gaps, 1e-4)
    return (left**2).sum(axis=1) / 2


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pair of thumbnails, from 0 for the same picture to about `UNRELATED`.

    Lucas and Kanade's method aligns them. The distance is then 1 minus the correlation of their
    edges, times the mean gap between their grey levels: look-alikes seldom agree in both.
    """
    one, other = _grey(first), _grey(second)
    a, b = _aligned(one, other, _warps(one, other), _grid(_COMPARING[0]), _COMPARING[1])
    apart = (1 - (_edges(a) * _edges(b)).sum(axis=1)) * np.abs(a - b).mean(axis=(1, 2))
    are_flat = (one.std(axis=(1, 2)) < _FLAT) & (other.std(axis=(1, 2)) < _FLAT)
    colour_change = np.abs(first["colour"].astype(int) - second["colour"]).max(axis=1)
    is_recoloured = colour_change > np.where(are_flat, _MOST_IF_FLAT, _MOST_COLOUR_CHANGE)
    return np.where(is_recoloured, UNRELATED, np.where(are_flat, 0, apart.clip(0).round(6)))


def _grey(thumbnails: np.ndarray) -> np.ndarray:
    return thumbnails["grey"].astype(np.float32)


def _grid(side: int, reach: float = _REACH) -> np.ndarray:
    return np.linspace(-reach, reach, side, dtype=np.float32)


@cache
def _all_weights(blur: float) -> np.ndarray:
    offsets = np.linspace(0, SIDE, _STEPS + 1)[:, None] - (np.arange(SIDE) + 0.5)
    weights = np.exp(-((offsets / blur) ** 2) / 2).round(6)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _weights(positions: np.ndarray, blur: float) -> np.ndarray:
    """What each pixel along an axis gives to each position."""
    return _all_weights(blur)[np.rint((positions + 0.5) * _STEPS).astype(int).clip(0, _STEPS)]


def _view(grey: np.ndarray, grid: np.ndarray, blur: float) -> np.ndarray:
    weights = _weights(grid, blur)
    return weights @ grey @ weights.T


def _warps(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each pair and axis, the shift and the zoom that align it."""
    warps, left = np.zeros((len(one), 2, 2), np.float32), np.arange(len(one))
    for side, blur, least in _ALIGNING:
        grid = _grid(side)
        a, b = map(_patterns, _aligned(one[left], other[left], warps[left], grid, blur))
        hopeful = (a * b).sum(axis=1) >= least
        left, a, b = left[hopeful], a[hopeful], b[hopeful]
        steps = _least_squares(_slopes(a + b, grid), (b - a)[..., None], 1e-2).reshape(-1, 2, 2)
        warps[left] = (warps[left] + steps).clip(-_MOST_SHIFT_AND_ZOOM, _MOST_SHIFT_AND_ZOOM)
    return warps


def _aligned(
    one: np.ndarray, other: np.ndarray, warps: np.ndarray, grid: np.ndarray, blur: float
) -> list[np.ndarray]:
    """Each goes half of the way, and is only then blurred, or an enlarged one would be sharper."""
    offsets = SIDE * (grid[:, None] - _SHARED_GRID)
    blurring = np.exp(-(offsets**2) / (2 * (blur**2 - _SAMPLING_BLUR**2))).round(6)
    blurring /= blurring.sum(axis=1, keepdims=True)
    moves, views = warps[..., :1] + warps[..., 1:] * _SHARED_GRID, []
    for grey, positions in ((one, _SHARED_GRID + moves), (other, _SHARED_GRID - moves)):
        weights = blurring @ _weights(positions, _SAMPLING_BLUR)
        views.append(weights[:, 0] @ grey @ weights[:, 1].transpose(0, 2, 1))
    return views


def _slopes(patterns: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """How they change with each shift and zoom, apart from their brightness and contrast."""
    views = patterns.reshape(-1, len(grid), len(grid))
    down, across = (np.gradient(views, grid[1] - grid[0], axis=axis) for axis in (1, 2))
    slopes = np.stack([down, down * grid[:, None], across, across * grid], axis=1)
    slopes, own = slopes.reshape(-1, 4, len(grid) ** 2), _patterns(views)[:, None]
    return slopes - slopes.mean(axis=2, keepdims=True) - slopes @ own.transpose(0, 2, 1) * own


def _least_squares(slopes: np.ndarray, gaps: np.ndarray, damping: float) -> np.ndarray:
    normal = slopes @ slopes.transpose(0, 2, 1) + np.eye(4, dtype=np.float32) * damping
    return np.linalg.solve(normal, slopes @ gaps)


def _edges(views: np.ndarray) -> np.ndarray:
    down, across = np.diff(views, axis=1), np.diff(views, axis=2)
    return _patterns(np.concatenate([down, across.transpose(0, 2, 1)], axis=1))


def _patterns(views: np.ndarray) -> np.ndarray:
    """Unit vectors, whatever the brightness and the contrast. All flat pictures share one."""
    rows = views.reshape(len(views), views.shape[1] * views.shape[2])
    rows = rows - rows.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return np.where(lengths > 1e-3, rows / np.maximum(lengths, 1e-3), rows.shape[1] ** -0.5)
