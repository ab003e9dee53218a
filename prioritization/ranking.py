"""What every method returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit

from prioritization.labels import UNLABELLED, is_bug
from prioritization.signals.store import Signals

Reference = tuple[Signals, np.ndarray]  # another pool's signals, and its labels


@dataclass(frozen=True)
class Ranking:
    order: np.ndarray  # int32: every image, labelled ones too, in the order to label them
    scores: np.ndarray  # float32 per image, from 0 to 1; higher is a likelier bug
    ranker: bytes | None  # the stored model; None if nothing was learnt
    # JSON types: `labels` and `bugs` at hand, the reference set's included, and `summary`.
    report: dict[str, Any]
    reasons: Signals = field(default_factory=dict)  # for `prioritization.reasons.reason_text`


def label_counts(sources: list[Reference]) -> dict[str, int]:
    """For a report."""
    return {
        "labels": sum(int((labels != UNLABELLED).sum()) for _, labels in sources),
        "bugs": sum(int(is_bug(labels, each["predicted"]).sum()) for each, labels in sources),
    }


def ranking_of(
    log_odds: np.ndarray, tie_break: np.ndarray, *, ranker: bytes | None, report: dict[str, Any]
) -> Ranking:
    """Highest first. Ties go by `tie_break`, then by position."""
    order = np.lexsort((-tie_break, -log_odds)).astype(np.int32)
    return Ranking(order, expit(log_odds).astype(np.float32), ranker, report)
