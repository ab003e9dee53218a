"""A classifier on the encoder's embeddings, fitted to the model's predictions and the labels.

Its errors are largely its own, so where it departs from a sure prediction, that prediction is
often wrong. It is a linear discriminant: that resists wrong targets better than logistic regression
and has a closed form, so every retrain can refit it.
"""

import numpy as np
from scipy.linalg import solve
from scipy.sparse import csr_array
from scipy.special import log_softmax

from prioritization.auto.contests import as_contest
from prioritization.auto.rows import Rows, numbered_blocks
from prioritization.signals.store import Signals, sample_rows

_FOLDS = 10
_SHRINKAGE = 0.1
_SCALES = np.geomspace(0.002, 1, 28)
_SAMPLE = 2000


class SecondOpinion:
    """Each image is judged by a fit to the other folds' `targets`.

    Near-duplicates share a fold: none may vouch for another.
    """

    def __init__(self, rows: Rows, targets: np.ndarray, weights: np.ndarray, classes: int) -> None:
        sample = rows.column("embedding", sample_rows(len(rows)))
        self._centre = sample.mean(axis=0, dtype=np.float32)
        folds = np.random.default_rng(0).permutation(rows.groups.max() + 1) % _FOLDS
        self._fold_of = folds.astype(np.uint8)[rows.groups]
        width = len(self._centre) + 1
        moments = np.zeros((_FOLDS, classes + width, width))
        for block in numbered_blocks(len(rows)):
            embedding = rows.column("embedding", block)
            for fold in range(_FOLDS):
                inside = self._fold_of[block] == fold
                own = block[inside]
                points = embedding[inside] - self._centre
                moments[fold] += _moments(points, targets[own], weights[own], classes)
        total = moments.sum(axis=0)
        self._fits = [_discriminant(total - own, classes) for own in moments]

        step = 1 + len(rows) // _SAMPLE
        few = np.concatenate([np.flatnonzero(self._fold_of == n)[::step] for n in range(_FOLDS)])
        self._scale = _best_scale(self._logits(few, rows.column("embedding", few)), targets[few])

    def contest(self, rows: np.ndarray, signals: Signals) -> np.ndarray:
        belief = log_softmax(self._scale * self._logits(rows, signals["embedding"]), axis=1)
        contest = as_contest(belief, signals["contenders"], signals["contest"].shape[1])
        return contest.astype(np.float32)

    def _logits(self, rows: np.ndarray, embedding: np.ndarray) -> np.ndarray:
        logits = np.empty((len(rows), self._fits[0].shape[1]), np.float32)
        for fold, fit in enumerate(self._fits):
            inside = self._fold_of[rows] == fold
            logits[inside] = (embedding[inside] - self._centre) @ fit[:-1] + fit[-1]
        return logits


def _moments(
    points: np.ndarray, targets: np.ndarray, weights: np.ndarray, classes: int
) -> np.ndarray:
    points = np.column_stack([points, np.ones(len(points), np.float32)])
    members = csr_array((weights, (targets, np.arange(len(points)))), (classes, len(points)))
    return np.vstack([members @ points, (points.T * weights) @ points])


def _discriminant(moments: np.ndarray, classes: int) -> np.ndarray:
    """Weights for each class as columns, with the bias in the last row."""
    sums, counts = moments[:classes, :-1], moments[:classes, -1:]
    means = sums / (counts + 1)  # A class with few members is drawn towards the centre.
    spread = (moments[classes:-1, :-1] - means.T @ sums) / (counts.sum() + 1)
    spread += (_SHRINKAGE * spread.diagonal().mean() + 1e-9) * np.eye(len(spread))
    weights = solve(spread, means.T, assume_a="pos")
    return np.vstack([weights, -(means.T * weights).sum(axis=0) / 2], dtype=np.float32)


def _best_scale(logits: np.ndarray, targets: np.ndarray) -> float:
    """Calibrates the fit. An encoder that knows nothing of these images ends up with no say."""
    rows = np.arange(len(targets))
    return float(max(_SCALES, key=lambda s: log_softmax(s * logits, axis=1)[rows, targets].sum()))
