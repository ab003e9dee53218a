"""Says why: a reason for each image, and each signal group's share in the ranking."""

from collections import defaultdict

import numpy as np

from prioritization.auto import probing
from prioritization.auto.contests import doubt
from prioritization.auto.correction import Correction
from prioritization.auto.evidence import Evidence
from prioritization.auto.features import FeatureTable
from prioritization.reasons import Reason
from prioritization.signals.store import Signals

_UNSURE_BELOW = 0.9
_TRUSTED_VIEW = 0.1
_NOTABLE_LOG_ODDS = 1.5


def reasons(
    evidence: Evidence, trust: probing.ProbeTrust | None, nearby: np.ndarray, log_odds: np.ndarray
) -> Signals:
    """For each image, the first of these statements that is true of it."""
    signals, objections = evidence.signals, evidence.objections
    never = np.zeros(len(log_odds), bool)
    nearer_bugs = nearby[:, 2] if nearby.shape[1] else never
    flips = [never] * 3
    if trust:
        classes = signals["contenders"].shape[1]  # A further column sums the rest, and is no class.
        views = signals["probe_contests"][:, :3, :classes].argmax(axis=2) > 0
        flips = list((views & (trust.weights > _TRUSTED_VIEW)).T)
    peers = objections.get("peers", never)
    percent = np.floor(100 * signals["confidence"])
    own = doubt(signals["contest"])
    statements = [
        (Reason.SECOND_OPINION, objections.get("second_opinion", never), never),
        (Reason.SHIFTED, flips[probing.SHIFTED], never),
        (Reason.MIRRORED, flips[probing.MIRRORED], never),
        (Reason.PEERS, peers > 0, peers),
        (Reason.KNOWN_BUGS, nearer_bugs >= 3, nearer_bugs),
        (Reason.SMOOTHED, flips[probing.SMOOTHED], never),
        (Reason.UNSURE, signals["confidence"] < _UNSURE_BELOW, percent),
        (Reason.NEIGHBOURS, objections.get("neighbours", never), never),
        (Reason.WEAKENED, evidence.prior_parts.get("probes", never) > _NOTABLE_LOG_ODDS, never),
        (Reason.LEARNT, (log_odds > 0) & (own < 0) & (evidence.prior < 0), never),
    ]
    codes, holds, counts = zip(*statements, strict=True)
    return {
        "reason": np.select(holds, list(map(int, codes))).astype(np.uint8),
        "reason_count": _stored_count(np.select(holds, counts)),
    }


def hold_back(reasons: Signals, copies_ahead: np.ndarray) -> None:
    """This reason comes before all others, and is known only once the pool is in order."""
    held = copies_ahead > 0
    reasons["reason"][held] = Reason.LOOK_ALIKE
    reasons["reason_count"][held] = _stored_count(copies_ahead[held])


def _stored_count(counts: np.ndarray) -> np.ndarray:
    return counts.clip(0, 2**15 - 1).astype(np.int16)


def importance(
    table: FeatureTable, correction: Correction | None, rows: np.ndarray
) -> dict[str, float]:
    """Each group's share of how far the scores of these rows are moved apart."""
    moves: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(rows)))
    slope = correction.weights[1] if correction else 1
    evidence = table.panel.weigh(rows)
    for group, part in evidence.prior_parts.items():
        moves[group] += slope * part
    if correction:
        added = correction.contributions(table.features(evidence, table.nearby(evidence)))
        for group, column in zip(table.groups, added.T[1:], strict=True):
            moves[group] += column
    sizes = {group: float(np.abs(each - each.mean()).mean()) for group, each in moves.items()}
    total = sum(sizes.values())
    return {group: size / total for group, size in sizes.items() if size > 1e-9}
