"""Picks images to train on, so that each likely mistake has a pick which resembles it.

That is the facility location problem, which a greedy choice solves nearly as well as any.
"""

import heapq

import numpy as np

from prioritization.exploring.views import views_of
from prioritization.signals.store import Signals

_SHORTLIST, _SHORTLIST_PER_PICK = 4000, 3
_NARROWNESS = 2.0
_LEAST_CHANCE = 1e-3


def pick_for_training(
    signals: Signals, chances: np.ndarray, candidates: np.ndarray, groups: np.ndarray, count: int
) -> np.ndarray:
    """Up to `count` of the rows in `candidates`, the most useful first, and one of a group at most.

    `chances` (N,) are those that the prediction is wrong. Near-duplicates share a number in
    `groups` (N,). `signals` are those of the "sketch" or the "forward" stage.
    """
    weights = np.nan_to_num(chances, nan=0.5).clip(_LEAST_CHANCE).astype(np.float32)
    likeliest_first = candidates[np.argsort(-weights[candidates], kind="stable")]
    rows = likeliest_first[np.sort(np.unique(groups[likeliest_first], return_index=True)[1])]
    if not len(rows):
        return rows
    # Drawn by weight, since the very likeliest of a large pool may all be of one kind.
    lots = np.random.default_rng(0).exponential(size=len(rows)) / weights[rows]
    rows = rows[np.sort(np.argsort(lots)[: max(_SHORTLIST, _SHORTLIST_PER_PICK * count)])]
    return rows[_covering(_likeness(signals, rows), weights[rows], count)]


def _likeness(signals: Signals, rows: np.ndarray) -> np.ndarray:
    directions = [view.of(rows) for view in views_of(signals, rows).values()]
    points = np.hstack([np.zeros((len(rows), 1), np.float32), *directions])
    points /= np.linalg.norm(points, axis=1, keepdims=True).clip(1e-12)
    likeness = (_NARROWNESS * points) @ points.T
    likeness -= _NARROWNESS
    np.fill_diagonal(likeness, 0)
    return np.exp(likeness, out=likeness)


def _covering(likeness: np.ndarray, weights: np.ndarray, count: int) -> list[int]:
    """A gain can only fall as others are picked, so only the largest is worked out again."""
    covered, picks = np.zeros(len(weights), np.float32), list[int]()
    waiting = sorted(zip((-likeness @ weights).tolist(), range(len(weights)), strict=True))
    while waiting and len(picks) < count:
        _, row = heapq.heappop(waiting)
        gain = float((likeness[row] - covered).clip(0) @ weights)
        if waiting and gain < -waiting[0][0]:
            heapq.heappush(waiting, (-gain, row))
        else:
            picks.append(row)
            covered = np.maximum(covered, likeness[row])
    return picks
