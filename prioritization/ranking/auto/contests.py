"""Arithmetic on contests: log-chances of an image's contenders, the predicted class first.

Here a contest always ends in a column for every other answer, "none of these" included.
"""

import numpy as np

_LEAST_LOG_CHANCE = -15.0  # so that no judge can be too sure to be overruled
_NO_CLASS_GAP = 4.0
_SCALE_SAMPLE = 2000


def log_chances(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def doubt(contest: np.ndarray) -> np.ndarray:
    """The log-odds that the class is not the predicted one."""
    others = contest[:, 1:]
    top = others.max(axis=1)
    return top + np.log(np.exp(others - top[:, None]).sum(axis=1)) - contest[:, 0]


def bounded(logits: np.ndarray, contenders: np.ndarray) -> np.ndarray:
    """A contest from logits, which have no last column where every class is a contender."""
    contest = np.full((len(logits), contenders.shape[1] + 1), _LEAST_LOG_CHANCE, np.float32)
    contest[:, : logits.shape[1]] = np.maximum(log_chances(logits), _LEAST_LOG_CHANCE)
    # "None of these" is a rare way to be wrong. Were it unthinkable, one would upset every weight.
    contest[:, -1] = np.maximum(contest[:, -1], contest[:, 1:-1].max(axis=1) - _NO_CLASS_GAP)
    return contest


def against_prediction(log_odds: np.ndarray, contenders: np.ndarray) -> np.ndarray:
    """The contest of a judge who says that a prediction is wrong, but not which class is right."""
    return log_odds[:, None] * (np.arange(contenders.shape[1] + 1) > 0)


def in_columns(by_class: np.ndarray, contenders: np.ndarray) -> np.ndarray:
    """Shares of all classes as those of the contenders, and the sum of the rest."""
    listed = np.take_along_axis(by_class, contenders, axis=1)
    return np.column_stack([listed, by_class.sum(axis=1) - listed.sum(axis=1)])


def is_answer(answers: np.ndarray, contenders: np.ndarray) -> np.ndarray:
    """True in the one column of each contest that holds the answer."""
    listed = contenders == answers[:, None]
    return np.column_stack([listed, ~listed.any(axis=1)])


def fitting_scale(logits: np.ndarray, targets: np.ndarray, most: float) -> float:
    """The factor under which a judge best foretells these columns.

    This is how far a judge is trusted before there are labels: one that knows nothing of the
    images, or is often sure of another class than the model, is scaled towards silence.
    """
    rows = np.unique(np.linspace(0, len(targets) - 1, _SCALE_SAMPLE).astype(int))
    logits, places = logits[rows], (np.arange(len(rows)), targets[rows])
    scales = most * np.geomspace(0.005, 1, 20, dtype=np.float32)
    return float(max(scales, key=lambda scale: log_chances(scale * logits)[places].sum()))
