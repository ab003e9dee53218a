"""Label arrays hold the model's class index for each image, or one of these."""

from typing import Any, Final, overload

import numpy as np

UNLABELLED: Final = -1
NO_CLASS: Final = -2  # "none of these": every prediction is wrong

MOST_OF_A_KIND = 10_000  # bugs, and right predictions, that a ranker learns from
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@overload
def is_bug(labels: np.ndarray, predicted: np.ndarray) -> np.ndarray: ...
@overload
def is_bug(labels: int | str, predicted: int | str) -> bool: ...
def is_bug(labels: Any, predicted: Any) -> Any:
    """True where an image has a label and the prediction differs from it.

    Takes arrays or single values. Classes may be output indices, ids or names, if both sides agree.
    """
    return (labels != UNLABELLED) & (labels != predicted)


def row_hashes(rows: np.ndarray) -> np.ndarray:
    """A hash of each row. To choose by it lets new labels leave most of a choice as it was."""
    return rows.astype(np.uint64) * _GOLDEN


def rows_to_learn_from(labels: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The labelled rows, thinned where there are very many, to bound a retrain's cost."""
    bugs, chosen = is_bug(labels, predicted), []
    for kind in (bugs, (labels != UNLABELLED) & ~bugs):
        rows = np.flatnonzero(kind)
        chosen.append(rows[np.argsort(row_hashes(rows))[:MOST_OF_A_KIND]])
    return np.sort(np.concatenate(chosen))
