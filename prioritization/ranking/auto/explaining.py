"""Says why: a reason for each image, and each signal group's share in the ranking."""

from collections import defaultdict

import numpy as np

from prioritization.ranking.auto.belief import Belief, Case
from prioritization.ranking.reasons import Reason
from prioritization.signals.store import Signals

_UNSURE_BELOW = 0.9
_NOTABLE_LOG_ODDS = 0.1


def reasons(belief: Belief, case: Case) -> Signals:
    """For each image, that of the judge who objects most, or else the model's own doubt."""
    codes = np.array([judge.reason for judge in belief.judges], np.uint8)
    # A probe whose best class is the sum of the unlisted ones has not flipped.
    is_listed = _rivals(case) < case.contest.shape[1] - 1
    speaks = (codes != Reason.NONE)[:, None]
    is_probe = np.array([judge.group == "probes" for judge in belief.judges])[:, None]
    pushes = _pushes(belief, case) * (speaks & (is_listed | ~is_probe))
    confidence = case.signals["confidence"]
    otherwise = np.where(confidence < _UNSURE_BELOW, Reason.UNSURE, Reason.NONE)
    objects = pushes.max(axis=0) > _NOTABLE_LOG_ODDS
    reason = np.where(objects, codes[pushes.argmax(axis=0)], otherwise)
    count = np.where(reason == Reason.UNSURE, np.floor(100 * confidence), 0)
    if (by_peers := reason == Reason.PEERS).any():
        others = case.signals["peer_predicted"] != case.signals["predicted"][:, None]
        count[by_peers] = others.sum(axis=1)[by_peers]
    return {"reason": reason.astype(np.uint8), "reason_count": count.astype(np.int16)}


def hold_back(reasons: Signals, copies_ahead: np.ndarray) -> None:
    """This reason comes before all others, and is known only once the pool is in order."""
    held = copies_ahead > 0
    reasons["reason"][held] = Reason.LOOK_ALIKE
    reasons["reason_count"][held] = copies_ahead[held].clip(max=2**15 - 1)


def importance(belief: Belief, rows: np.ndarray) -> dict[str, float]:
    """Each group's share of how far the scores of these rows are moved apart."""
    moves: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(rows)))
    for judge, push in zip(belief.judges, _pushes(belief, belief.about(rows)), strict=True):
        if judge.group:
            moves[judge.group] += push
    sizes = {group: float(np.abs(each - each.mean()).mean()) for group, each in moves.items()}
    total = sum(sizes.values())
    return {group: size / total for group, size in sizes.items() if size > 1e-9}


def _rivals(case: Case) -> np.ndarray:
    return 1 + case.contest[:, 1:].argmax(axis=1)


def _pushes(belief: Belief, case: Case) -> np.ndarray:
    """By judge and image: the log-odds added for the likeliest other answer."""
    rivals = np.arange(len(case.rows)), _rivals(case)
    return belief.weights[:, None] * np.stack([x[rivals] - x[:, 0] for x in case.opinions])
