"""The methods that the ActGraph paper compares. They need no torch."""

from prioritization.ranking.baselines.methods import BASELINES, rank_baseline
from prioritization.ranking.baselines.paper_ranker import PaperRanker, TreeSettings

__all__ = ["BASELINES", "PaperRanker", "TreeSettings", "rank_baseline"]
