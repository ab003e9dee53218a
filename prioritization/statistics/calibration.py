"""Corrects a ranker's chances of a bug by the labels, with a small Bayesian logistic regression.

It learns from the entries that these scores picked, and from random draws. Any other label may have
been chosen for being a bug. It gives the single figures, and no interval rests on it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

# The prior deviations of a shift, a stretch, a pull towards the other score, and a shift for the
# entries that no ranking picked. Under the second prior the first guess is of little use.
_DEVIATIONS = np.array([0.3, 0.1, 0.1, 0.4]) * np.array([[1], [6]])
# The chance of the second prior. It rises with the share of labels that may have misled the ranker.
_LEAST_DISTRUST, _MOST_DISTRUST = 0.1, 0.9
_SUREST = 1e-5


@dataclass(frozen=True)
class Chances:
    """That an entry is a bug, by entry."""

    at_random: np.ndarray  # for a count of the bugs among many
    if_picked: np.ndarray  # for an entry that the ranking puts first


class Lessons(NamedTuple):
    """By entry."""

    is_bug: np.ndarray
    weight: np.ndarray  # 0 for an entry that must not teach
    at_random: np.ndarray


def calibrated(guess: np.ndarray, other: np.ndarray, lessons: Lessons, foreign: float) -> Chances:
    """`guess` is each entry's chance, and `other` any score from 0 to 1 that may add to it.

    Neither may have seen an entry's own label. `foreign` is the share of labels that do not teach.
    """
    first, second = (logit(np.clip(each, _SUREST, 1 - _SUREST)) for each in (guess, other))
    pull = second - first
    rows = np.flatnonzero(lessons.weight)
    own, offset = Lessons(*(each[rows] for each in lessons)), first[rows].astype(np.float64)
    columns = np.column_stack([np.ones(len(rows)), offset, pull[rows], own.at_random])
    fits = [_fit(columns, offset, own, each) for each in _DEVIATIONS]
    distrust = _LEAST_DISTRUST + foreign * (_MOST_DISTRUST - _LEAST_DISTRUST)
    belief = softmax(np.log([1 - distrust, distrust]) + [evidence for _, evidence in fits])
    shift, stretch, pulled, unpicked = (belief @ np.array([each for each, _ in fits])).tolist()
    log_odds = (1 + stretch) * first + pulled * pull + shift
    return Chances(expit(log_odds + unpicked), expit(log_odds))


def _fit(
    columns: np.ndarray, offset: np.ndarray, lessons: Lessons, deviations: np.ndarray
) -> tuple[np.ndarray, float]:
    """The likeliest weights, and Laplace's log evidence. scikit-learn takes no offset."""
    bugs, counts = lessons.is_bug, lessons.weight

    def loss(weights: np.ndarray) -> float:
        log_odds = offset + columns @ weights
        misfit = np.logaddexp(0, np.where(bugs, -log_odds, log_odds)) @ counts
        return float(misfit + ((weights / deviations) ** 2).sum() / 2)

    weights = np.zeros(len(deviations))
    lowest = loss(weights)
    for _ in range(50):
        chances = expit(offset + columns @ weights)
        curvature = columns.T * (counts * chances * (1 - chances)) @ columns
        curvature += np.diag(deviations**-2.0)
        slope = columns.T @ (counts * (bugs - chances)) - weights / deviations**2
        step = np.linalg.solve(curvature, slope)
        while (reached := loss(weights + step)) > lowest + 1e-9:  # a full step can overshoot
            step /= 2
        weights, gain, lowest = weights + step, lowest - reached, reached
        if gain < 1e-4:
            break
    return weights, -lowest - np.linalg.slogdet(curvature)[1] / 2 - np.log(deviations).sum()
