"""A classifier on the encoder's embeddings, fitted to the model's predictions and the labels.

Its errors are largely its own, so where it departs from a sure prediction, that prediction is
often wrong. It is a linear discriminant: that is too stiff to learn the model's mistakes along with
its classes, and has a closed form, so every retrain can refit it.
"""

import numpy as np
from scipy.linalg import solve
from scipy.sparse import csr_array

from prioritization.labels import NO_CLASS, UNLABELLED
from prioritization.ranking.auto.belief import Case, Judge, JudgeSet
from prioritization.ranking.auto.contests import bounded, fitting_scale, in_columns, log_chances
from prioritization.ranking.auto.neighbours import Space
from prioritization.ranking.auto.rows import Rows, numbered_blocks
from prioritization.ranking.reasons import Reason
from prioritization.signals.store import sample_rows

_JUDGE = Judge("second opinion", "second_opinion", 0.6, 0.15, Reason.SECOND_OPINION)
_FOLDS = 5
_SHRINKAGE = 0.5


def embedded_rows(rows: Rows) -> np.ndarray:
    """A mask. An image that the encoder has not seen has a row of zeros."""
    blocks = numbered_blocks(len(rows))
    return np.concatenate([rows.column("embedding", block).any(axis=1) for block in blocks])


def second_opinion_judges(rows: Rows, is_embedded: np.ndarray, space: Space) -> JudgeSet:
    """Each image is judged by a fit to the other folds."""
    targets = np.where(rows.labels == UNLABELLED, rows.predicted, rows.labels)
    teachers, folds = np.flatnonzero(is_embedded & (targets != NO_CLASS)), rows.folds(_FOLDS)
    if not len(teachers):
        return JudgeSet([], lambda case: [])
    moments = np.zeros((_FOLDS, rows.class_count + space.width + 1, space.width + 1))
    for block in numbered_blocks(len(teachers)):
        own = teachers[block]
        points = space.directions(rows.column("embedding", own))
        for fold in range(_FOLDS):
            inside = folds[own] == fold
            moments[fold] += _moments(points[inside], targets[own[inside]], rows.class_count)
    total = moments.sum(axis=0)
    fits = [_discriminant(total - own, rows.class_count) for own in moments]

    def logits(numbers: np.ndarray, embedding: np.ndarray) -> np.ndarray:
        found = np.empty((len(numbers), rows.class_count), np.float32)
        for fold, fit in enumerate(fits):
            inside = folds[numbers] == fold
            found[inside] = space.directions(embedding[inside]) @ fit[:-1] + fit[-1]
        return found

    few = teachers[sample_rows(len(teachers))]
    scale = fitting_scale(logits(few, rows.column("embedding", few)), targets[few], most=2)

    def opinions(case: Case) -> list[np.ndarray]:
        seen, contenders = is_embedded[case.rows], case.signals["contenders"]
        chances = np.exp(log_chances(scale * logits(case.rows, case.signals["embedding"])))
        shares = in_columns(chances, contenders)
        # Adding contests multiplies chances class by class, so the rest counts by its mean.
        shares[:, -1] /= max(1, rows.class_count - contenders.shape[1])
        return [seen[:, None] * bounded(np.log(shares.clip(1e-30)), contenders)]

    return JudgeSet([_JUDGE], opinions)


def _moments(points: np.ndarray, targets: np.ndarray, classes: int) -> np.ndarray:
    ones = np.ones(len(points), np.float32)
    points = np.column_stack([points, ones])
    members = csr_array((ones, (targets, np.arange(len(points)))), (classes, len(points)))
    return np.vstack([members @ points, points.T @ points])


def _discriminant(moments: np.ndarray, classes: int) -> np.ndarray:
    """Weights for each class as columns, with the bias in the last row."""
    sums, counts = moments[:classes, :-1], moments[:classes, -1:]
    means = sums / (counts + 1)  # A class with few members is drawn towards the centre.
    spread = (moments[classes:-1, :-1] - means.T @ sums) / (counts.sum() + 1)
    spread += (_SHRINKAGE * spread.diagonal().mean() + 1e-6) * np.eye(len(spread))
    weights = solve(spread, means.T, assume_a="pos", check_finite=False)
    return np.vstack([weights, -(means.T * weights).sum(axis=0) / 2], dtype=np.float32)
