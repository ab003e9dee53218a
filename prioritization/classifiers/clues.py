"""What a model's outputs say about each preset without any label. Free of torch and onnx.

A model that gets the input it was trained on puts one class well ahead, keeps its answer when the
image moves a little, uses all the classes that are there, and gives like images the same class.
Each clue measures one of these. Their weighted sum is the log-odds that a preset is the right one.
"""

from typing import NamedTuple

import numpy as np

LEAST_IMAGES = 50

# From a conditional logit, which `python -m benchmarks.preprocessing --fit` fits.
WEIGHTS = {
    "decisiveness": 33.0,
    "oversize": -2.3,
    "same_class_when_shifted": 23.5,
    "same_logits_when_shifted": 34.2,
    "batch_norm_mismatch": -1.1,
    "spread": 13.8,
    "encoder_agreement": 10.0,
}
_HALF_WEIGHT_IMAGES = 60
_LARGEST_USUAL_MARGIN = 20  # Training has no reason to push a logit further ahead.
_USUAL_MISMATCH = 0.2  # A pool is never quite like the training images.
_NEIGHBOURS = 3
_TINY = 1e-9


class Outputs(NamedTuple):
    """Of one preset on N images."""

    logits: np.ndarray  # (N, classes)
    shifted_logits: np.ndarray
    # (N, 2, channels): each channel's mean and mean square in the first batch norms, once they have
    # standardised it. It has no channels if the model has no batch norm.
    moments: np.ndarray


def batch_clues(outputs: Outputs) -> dict[str, float]:
    """The clues that need logits, which are too many to keep. Give a few dozen random images."""
    logits, shifted = (_centred(each) for each in (outputs.logits, outputs.shifted_logits))
    second, first = np.partition(logits, -2, axis=1)[:, -2:].T
    margin = first - second
    own, moved = logits - logits.mean(axis=0), shifted - shifted.mean(axis=0)
    is_same = (logits.argmax(axis=1) == shifted.argmax(axis=1)) & (margin > 0)
    clues = {
        # Only `oversize` depends on the size of the logits, which differs widely among models.
        "decisiveness": margin.mean() / (np.sqrt((logits**2).sum(axis=1).mean()) + _TINY),
        "oversize": np.log(np.maximum(margin / _LARGEST_USUAL_MARGIN, 1)).mean(),
        "same_class_when_shifted": is_same.mean(),
        "same_logits_when_shifted": (own * moved).sum()
        / (np.linalg.norm(own) * np.linalg.norm(moved) + _TINY),
    }
    if outputs.moments.size:
        clues["batch_norm_mismatch"] = np.log(_mismatch(outputs.moments) + _USUAL_MISMATCH)
    return {name: float(value) for name, value in clues.items()}


def _centred(logits: np.ndarray) -> np.ndarray:
    """An image with NaN or infinite logits gets zeros, which earn nothing."""
    logits = np.where(np.isfinite(logits).all(axis=1, keepdims=True), logits, 0).astype(float)
    return logits - logits.mean(axis=1, keepdims=True)


def _mismatch(moments: np.ndarray) -> float:
    """The median channel's Kullback-Leibler divergence from a standard normal."""
    largest = float(np.finfo(np.float32).max)
    mean, square = np.nan_to_num(moments, nan=largest).astype(float).mean(axis=0)
    variance = np.maximum(square - mean**2, _TINY)
    return float(np.median(variance + mean**2 - 1 - np.log(variance)) / 2)


def nearest_neighbours(embeddings: np.ndarray) -> np.ndarray:
    """(N, a few): the rows that an encoder finds most like each row."""
    vectors = embeddings.astype(np.float32) - embeddings.mean(axis=0, dtype=np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + _TINY
    likeness = vectors @ vectors.T
    np.fill_diagonal(likeness, -np.inf)
    return np.argpartition(-likeness, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]


def sample_clues(
    predicted: np.ndarray, class_count: int, neighbours: np.ndarray | None
) -> dict[str, float]:
    """The clues in one preset's predictions for a whole sample."""
    shares = class_shares(predicted)
    # Rényi's entropy of order 1/4 asks whether classes occur far more than whether they are even.
    clues = {"spread": float(np.log((shares**0.25).sum()) / 0.75 / np.log(class_count))}
    if neighbours is not None:
        _, classes, counts = np.unique(predicted, return_inverse=True, return_counts=True)
        agreed = (classes[:, None] == classes[neighbours]).mean()
        by_chance = counts[classes[neighbours]].mean() / len(classes)
        # Cohen's kappa, kept finite for one class. Two classes agree by luck more easily than many.
        kappa = (agreed - by_chance) / (1.05 - by_chance)
        clues["encoder_agreement"] = float(kappa * (1 - 1 / class_count))
    return clues


def class_shares(predicted: np.ndarray) -> np.ndarray:
    """Of the classes that occur."""
    return np.unique(predicted, return_counts=True)[1] / len(predicted)


def score(clues: dict[str, float], images: int) -> float:
    """Only its differences between presets have a meaning. They shrink for a small sample."""
    return sum(WEIGHTS[name] * value for name, value in clues.items()) * weight_of_sample(images)


def weight_of_sample(images: int) -> float:
    return images / (images + _HALF_WEIGHT_IMAGES)
