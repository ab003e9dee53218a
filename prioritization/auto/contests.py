"""Arithmetic on contests: log-probabilities over an image's contenders, the predicted one first."""

import numpy as np
from scipy.special import softmax


def doubt(contest: np.ndarray) -> np.ndarray:
    """The log-odds that the class is not the predicted one, over the last axis."""
    others = contest[..., 1:]
    top = others.max(axis=-1)
    return top + np.log(np.exp(others - top[..., None]).sum(axis=-1)) - contest[..., 0]


def lead(contest: np.ndarray) -> np.ndarray:
    """How far the winner, whichever it is, is ahead of the runner-up."""
    best = np.partition(contest, -2, axis=-1)
    return best[..., -1] - best[..., -2]


def entropy(contest: np.ndarray) -> np.ndarray:
    shares = softmax(contest, axis=1)
    return -(shares * np.log(shares + 1e-30)).sum(axis=1)


def as_contest(log_probabilities: np.ndarray, contenders: np.ndarray, columns: int) -> np.ndarray:
    """Another judge's view of all classes, in a form that can be added to the model's contest.

    Adding multiplies probabilities class by class, so the last column is the rest's mean.
    """
    contest = np.take_along_axis(log_probabilities, contenders, axis=1)
    if columns == contenders.shape[1]:
        return contest
    rest = np.maximum(1 - np.exp(contest).sum(axis=1), 1e-6)
    count = max(1, log_probabilities.shape[1] - contenders.shape[1])
    return np.column_stack([contest, np.log(rest / count)])
