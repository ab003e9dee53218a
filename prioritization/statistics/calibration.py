"""Corrects a ranker's chances of a bug by the labels, with a small Bayesian logistic regression.

Entries are picked by their scores alone, so every label can teach it. It gives the single figures.
No interval rests on it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

# The prior deviations of a shift, a stretch, a pull towards the other score, and a shift for the
# entries that no ranking picked. Under the second prior the first guess is of little use.
_DEVIATIONS = np.array([0.3, 0.1, 0.1, 0.4]) * np.array([[1], [6]])
_PRIOR_ODDS = np.log([0.9, 0.1])
_SUREST = 1e-5


@dataclass(frozen=True)
class Chances:
    """That an entry is a bug, by entry."""

    at_random: np.ndarray  # for a count of the bugs among many
    if_picked: np.ndarray  # for an entry that the ranking puts first


def calibrated(
    guess: np.ndarray,
    other: np.ndarray,
    labelled: np.ndarray,
    is_bug: np.ndarray,
    at_random: np.ndarray,
) -> Chances:
    """All are by entry. `guess` is a chance, and `other` any score from 0 to 1 that may add to it.

    Neither may have seen an entry's own label. The last three are masks, and `at_random` marks
    the entries that were drawn at random.
    """
    first, second = (logit(np.clip(each, _SUREST, 1 - _SUREST)) for each in (guess, other))
    pull = second - first
    offset = first[labelled].astype(np.float64)
    columns = np.column_stack([np.ones(len(offset)), offset, pull[labelled], at_random[labelled]])
    fits = [_fit(columns, offset, is_bug[labelled], each) for each in _DEVIATIONS]
    belief = softmax(_PRIOR_ODDS + [evidence for _, evidence in fits])
    shift, stretch, pulled, unpicked = (belief @ np.array([each for each, _ in fits])).tolist()
    log_odds = (1 + stretch) * first + pulled * pull + shift
    return Chances(expit(log_odds + unpicked), expit(log_odds))


def _fit(
    columns: np.ndarray, offset: np.ndarray, bugs: np.ndarray, deviations: np.ndarray
) -> tuple[np.ndarray, float]:
    """The likeliest weights, and Laplace's log evidence. scikit-learn takes no offset."""

    def loss(weights: np.ndarray) -> float:
        log_odds = offset + columns @ weights
        misfit = np.logaddexp(0, np.where(bugs, -log_odds, log_odds)).sum()
        return float(misfit + ((weights / deviations) ** 2).sum() / 2)

    weights = np.zeros(len(deviations))
    lowest = loss(weights)
    for _ in range(50):
        chances = expit(offset + columns @ weights)
        curvature = columns.T * (chances * (1 - chances)) @ columns + np.diag(deviations**-2.0)
        step = np.linalg.solve(curvature, columns.T @ (bugs - chances) - weights / deviations**2)
        while (reached := loss(weights + step)) > lowest + 1e-9:  # a full step can overshoot
            step /= 2
        weights, gain, lowest = weights + step, lowest - reached, reached
        if gain < 1e-4:
            break
    return weights, -lowest - np.linalg.slogdet(curvature)[1] / 2 - np.log(deviations).sum()
