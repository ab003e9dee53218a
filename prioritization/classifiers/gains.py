"""How likely one preset is to be more accurate than another. Free of torch and onnx.

Two presets can differ in accuracy only on the images where their predictions differ. Of those that
one of them gets right, the first gets an unknown share. The prior says on which side of a half that
share lies, and is flat on each side. Each label on such an image is one toss of that coin.
"""

import numpy as np
import scipy  # loads its slow parts on first use

from prioritization.labels import is_bug

TOLERANCE = 0.03  # Presets whose accuracies are this close count as equally good.
NO_RIVAL = 0.025  # A preset is applied only if no other has this chance of being better still.
ENOUGH_TOSSES = 40  # Two presets that this many labels do not part are too close to matter.


def hits_of(predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(presets, N), from predictions of that shape. An image with no class is nobody's hit."""
    return ~is_bug(labels, predictions) & (labels >= 0)


def wins_of(hits: np.ndarray) -> np.ndarray:
    """[a, b]: on how many images a is right and b is not."""
    return hits.astype(float) @ ~hits.T


def disagreement_of(predictions: np.ndarray) -> np.ndarray:
    """[a, b]: the share of images on which they differ. A few images cannot show it to be 0."""
    differing = (predictions[:, None] != predictions).sum(axis=2)
    return (differing + 1) / (predictions.shape[1] + 2)


def chance_of_gain(
    prior: np.ndarray | float, disagreement: np.ndarray, wins: np.ndarray, gain: float
) -> np.ndarray:
    """[a, b]: the chance that a is more accurate than b by over `gain`, and 0 where a is b.

    `prior[a, b]` is the chance, before any label, that a is the more accurate.
    """

    def above(share: np.ndarray | float) -> np.ndarray:
        return scipy.special.betainc(wins.T + 1, wins + 1, np.maximum(1 - share, 0))

    ahead = above(0.5)
    chance = prior * above(0.5 + gain / disagreement / 2) / (prior * ahead + (1 - prior) * ahead.T)
    np.fill_diagonal(chance, 0)
    return chance
