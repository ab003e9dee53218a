"""Signs in predictions and labels that a spec is wrong. Free of torch and onnx."""

from typing import NamedTuple

import numpy as np
import scipy  # loads its slow parts on first use

from prioritization.labels import NO_PREDICTION

_LEAST_PREDICTIONS = 20
_FOLDS = 10
_SIGNIFICANCE = 0.001
_LEAST_FIT = 0.5  # Of the labels that a new order bears on, the share that must fit it,
_MOST_FIT_BEFORE = 0.25  # and the share that may fit the old one.


class Collapse(NamedTuple):
    class_index: int
    share: float


def collapsed_class(predicted: np.ndarray, class_count: int) -> Collapse | None:
    """The class that nearly every prediction names. Give a whole pool or a random sample."""
    predicted = np.asarray(predicted, int)
    counts = np.bincount(predicted[predicted != NO_PREDICTION], minlength=class_count)
    if counts.sum() < _LEAST_PREDICTIONS:
        return None
    share = float(counts.max() / counts.sum())
    # With few classes, an honest pool is often lopsided.
    limit = 0.99 if class_count == 2 else 0.95 if class_count < 5 else 0.8
    return Collapse(int(counts.argmax()), share) if share >= limit else None


def suggested_order(
    labels: np.ndarray,
    contenders: np.ndarray,
    class_count: int,
    *,
    at_random: np.ndarray | bool = False,
) -> list[int] | None:
    """If the class list seems permuted: for each output, the class that the labels say it means.

    `contenders` is (N, 2 or more): each image's likeliest classes, the predicted one first.
    `labels` are indices in the same list, or negative. `at_random` marks the images that were not
    picked as likely mistakes. The corrected list is `[classes[index] for index in order]`.

    A good model's mistakes look like a permutation: cats called dogs and dogs called cats. But its
    second guess is then mostly right. So a picked image fits an order if its label is one of the
    two likeliest classes, and a random image if its label is the prediction.
    """
    labels = np.asarray(labels)
    guesses = np.array(np.asarray(contenders)[:, :2])
    guesses[:, 1] = np.where(at_random, guesses[:, 0], guesses[:, 1])
    table = np.column_stack([labels, guesses])[labels >= 0]
    if len(table) < _FOLDS:
        return None
    seen, table = np.unique(table, return_inverse=True)
    labels, guesses = table[:, 0], table[:, 1:]

    # Some order always fits a few labels better, so each is judged by an order found without it.
    moved = np.empty_like(guesses)
    folds = np.arange(len(labels)) % _FOLDS
    for fold in range(_FOLDS):
        held = folds == fold
        moved[held] = _best_order(labels[~held], guesses[~held], len(seen))[guesses[held]]
    touched = (np.sort(moved) != np.sort(guesses)).any(axis=1)
    before, after = ((each == labels[:, None]).any(axis=1)[touched] for each in (guesses, moved))
    won, lost = int((after & ~before).sum()), int((before & ~after).sum())
    if won <= lost or after.mean() < _LEAST_FIT or before.mean() > _MOST_FIT_BEFORE:
        return None
    if scipy.stats.binomtest(won, won + lost, alternative="greater").pvalue > _SIGNIFICANCE:
        return None
    best = _best_order(labels, guesses, len(seen))
    # One class that is always taken for another is a weakness of the model, not a swap.
    gaining = np.unique(labels[touched][after & ~before])
    if not 0 < np.sum(best != np.arange(len(seen))) < 1.5 * len(gaining):
        return None
    order = np.arange(class_count)
    order[seen] = seen[best]
    return order.tolist()


def _best_order(labels: np.ndarray, guesses: np.ndarray, classes: int) -> np.ndarray:
    votes = 1.5 * np.eye(classes)  # One label is not enough to move a class.
    np.add.at(votes, (guesses, labels[:, None]), 1)
    return scipy.optimize.linear_sum_assignment(votes, maximize=True)[1]
