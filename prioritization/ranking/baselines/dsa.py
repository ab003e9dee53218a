"""Distance-based surprise adequacy (Kim, Feldt and Yoo, ICSE 2019)."""

import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min

from prioritization.signals.store import blocks

_TINY = 1e-12


def surprise(
    hidden: np.ndarray, predicted: np.ndarray, known: np.ndarray, known_classes: np.ndarray
) -> np.ndarray:
    """The distance to the nearest `known` point of the predicted class, over the distance from
    that point to the nearest of another class. Infinite for a class with no known point.

    `known_classes` must hold two classes or more.
    """
    result = np.full(len(hidden), np.inf)
    known = known.astype(np.float64)
    for name in np.intersect1d(predicted, known_classes):
        members, same = np.flatnonzero(predicted == name), known[known_classes == name]
        _, across = pairwise_distances_argmin_min(same, known[known_classes != name])
        for rows in (members[block] for block in blocks(len(members))):
            nearest, near = pairwise_distances_argmin_min(hidden[rows].astype(np.float64), same)
            result[rows] = np.maximum(near, _TINY) / np.maximum(across[nearest], _TINY)
    return result
