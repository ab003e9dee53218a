"""Label arrays hold the model's class index for each image, or one of these."""

from collections.abc import Sequence
from typing import Any, Final, overload

import numpy as np

UNLABELLED: Final = -1
NO_CLASS: Final = -2  # "none of these": every prediction is wrong
# In place of a prediction, where the model gave NaN or infinity. Every label makes it a bug.
NO_PREDICTION: Final = -1
NO_PREDICTION_NAME: Final = "(no prediction)"
# In place of a prediction, where a table has no row or a file had gone: in no figure, and no bug.
NO_ROW: Final = -3
MOST_FAILURES_NAMED = 10
FAILS_FOR = "gives NaN or infinity, and so no prediction, for"  # in every `failure_warning`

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
    return (labels != UNLABELLED) & (labels != predicted) & (predicted != NO_ROW)


def failure_warning(model: str, first_files: Sequence[str], count: int) -> str:
    more = f" and {count - len(first_files):,} more" if count > len(first_files) else ""
    return (
        f"{model} {FAILS_FOR} {', '.join(first_files)}{more}. "
        'Each counts as a failure of the model. If that is unexpected, check "scale", "mean" and '
        '"std" in its spec, or export it in float32.'
    )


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
