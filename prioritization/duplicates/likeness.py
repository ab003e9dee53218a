"""How far apart two thumbnails are, once a light crop has been allowed for.

Positions run from -0.5 to 0.5 across a picture, and a blur is in a thumbnail's pixels.
"""

from functools import cache

import numpy as np

from prioritization.images.thumbnails import SIDE

OUTLINE_SIDE = 8

_OUTLINE_BLUR = 1.7
_REACH = 0.39  # The margin beyond it is what a crop may have taken.
_MOST_SHIFT_AND_ZOOM = np.array([0.035, 0.08], np.float32)  # of each picture, towards the other
_ALIGNING = ((12, 1.5), (12, 1.2), (18, 0.7))  # the side and the blur of each round
_COMPARING = (18, 0.7)
_STEPS = 32 * SIDE  # positions at which a picture can be sampled
_FLAT = 0.5  # a spread of grey levels below which a picture has no pattern
_MOST_COLOUR_CHANGE, _MOST_IF_FLAT = 24, 1  # in a channel's mean, from 0 to 255


def outlines(thumbnails: np.ndarray) -> np.ndarray:
    """Unit vectors of the coarsest shapes. A near-duplicate's is among the nearest."""
    return _patterns(_view(_grey(thumbnails), _grid(OUTLINE_SIDE), _OUTLINE_BLUR))


def outline_distances(thumbnails: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From each of N thumbnails to its (N, K) `others`' outlines: a quick guess at `distances`.

    What a small shift or zoom could explain is left out.
    """
    grey, grid = _grey(thumbnails), _grid(OUTLINE_SIDE)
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
    """For each pair of thumbnails, from 0 for the same picture to about 1 for unrelated ones.

    It is 1 minus the correlation of their edges, after Lucas and Kanade's method has aligned them.
    """
    one, other = _grey(first), _grey(second)
    warps = np.zeros((len(one), 2, 2), np.float32)  # by axis: a shift and a zoom
    for side, blur in _ALIGNING:
        grid = _grid(side)
        a, b = _aligned(one, other, warps, grid, blur)
        down, across = np.gradient(a + b, grid[1] - grid[0], axis=(1, 2))
        slopes = np.stack([down, down * grid[:, None], across, across * grid], axis=1)
        gaps = (b - a).reshape(-1, side**2, 1)
        warps += _least_squares(slopes.reshape(-1, 4, side**2), gaps, 1e-2).reshape(-1, 2, 2)
        warps = warps.clip(-_MOST_SHIFT_AND_ZOOM, _MOST_SHIFT_AND_ZOOM)
    a, b = _aligned(one, other, warps, _grid(_COMPARING[0]), _COMPARING[1])
    apart = 1 - (_edges(a) * _edges(b)).sum(axis=1)
    are_flat = (one.std(axis=(1, 2)) < _FLAT) & (other.std(axis=(1, 2)) < _FLAT)
    colour_change = np.abs(first["colour"].astype(int) - second["colour"]).max(axis=1)
    is_recoloured = colour_change > np.where(are_flat, _MOST_IF_FLAT, _MOST_COLOUR_CHANGE)
    return np.where(is_recoloured, 1, np.where(are_flat, 0, apart.clip(0).round(5)))


def _grey(thumbnails: np.ndarray) -> np.ndarray:
    return thumbnails["grey"].astype(np.float32)


def _grid(side: int) -> np.ndarray:
    return np.linspace(-_REACH, _REACH, side, dtype=np.float32)


@cache
def _all_weights(blur: float) -> np.ndarray:
    offsets = np.linspace(0, SIDE, _STEPS + 1)[:, None] - (np.arange(SIDE) + 0.5)
    weights = np.exp(-((offsets / blur) ** 2) / 2).round(6)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _weights(positions: np.ndarray, blur: float) -> np.ndarray:
    """What each pixel along an axis gives to each position."""
    return _all_weights(blur)[np.rint((positions + 0.5) * _STEPS).astype(int)]


def _view(grey: np.ndarray, grid: np.ndarray, blur: float) -> np.ndarray:
    weights = _weights(grid, blur)
    return weights @ grey @ weights.T


def _aligned(
    one: np.ndarray, other: np.ndarray, warps: np.ndarray, grid: np.ndarray, blur: float
) -> list[np.ndarray]:
    """Each goes half of the way, so that neither is favoured."""
    moves, views = warps[..., :1] + warps[..., 1:] * grid, []
    for grey, positions in ((one, grid + moves), (other, grid - moves)):
        weights = _weights(positions, blur)
        view = weights[:, 0] @ grey @ weights[:, 1].transpose(0, 2, 1)
        views.append(_patterns(view).reshape(view.shape))
    return views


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
