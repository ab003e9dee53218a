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
    scores: np.ndarray  # float32 per image, from 0 to 1; under `auto`, the chance of a bug
    ranker: bytes | None  # the stored model; None if nothing was learnt
    # JSON types: `labels` and `bugs` at hand, the reference set's included, and `summary`.
    report: dict[str, Any]
    reasons: Signals = field(default_factory=dict)  # for `reasons.reason_text`
    # Of a method whose scores are probabilities: those, with 1 or 0 where a label has settled it.
    bug_chances: np.ndarray | None = None

    def expected_bugs(self, images: np.ndarray | slice = slice(None)) -> float:
        """Among the images that these indices or this mask choose, or in the whole pool."""
        if self.bug_chances is None:
            raise ValueError("Only auto's scores are probabilities, so only it can expect bugs.")
        return float(self.bug_chances[images].sum(dtype=np.float64))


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
