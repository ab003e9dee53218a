"""The one RAUC that a page leads with, and what a random order would score in its place."""

from dataclasses import dataclass
from typing import Any

from labelapp.features.dashboards.figures import Figures, Range

DEPTH = 100


@dataclass(frozen=True)
class RankingQuality:
    picks: int
    rauc: Range
    at_random: float | None  # None if no bug is expected


def ranking_quality(figures: Figures, charts: dict[str, Any] | None) -> RankingQuality | None:
    picks = min(DEPTH, len(figures.picks))
    if not charts or (rauc := figures.rauc_at(picks)) is None:
        return None
    rate = charts["random"]["rate"]
    labels = range(1, picks + 1)
    ideal = sum(min(n, rate * figures.pickable) for n in labels)
    return RankingQuality(picks, rauc, rate * sum(labels) / ideal if rate > 0 else None)
