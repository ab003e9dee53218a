"""Plans and draws a sign-off sample: enough random draws at once for an interval of a given width.

Likely bugs are drawn more often, and weighted back. A wrong plan costs width, never coverage.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from prioritization.statistics.accuracy import Evidence, Tally
from prioritization.statistics.draws import Draws

FEWEST_LABELS = 30

_FLOOR = 1.0  # in widths. One bug where draws are sparse must not cost the whole width.
_CAUTION = 1.2  # a plan allows for this many times the expected odds of a bug
_SIZES_TRIED = 128


@dataclass(frozen=True)
class Design:
    weights: np.ndarray  # by entry
    guesses: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence, can_be_drawn: np.ndarray, width: float) -> "Design":
        chances = evidence.chances.at_random
        weights = np.sqrt(chances + _FLOOR * width) * can_be_drawn
        # As they are stored, so that the figures weigh the draws exactly as they were made.
        return cls(*(each.astype(np.float16).astype(np.float32) for each in (weights, chances)))

    def order(self, random: np.random.Generator) -> np.ndarray:
        """Every entry that can be drawn, as draws by weight take them. A sample is its start."""
        entries = np.flatnonzero(self.weights)
        return entries[np.argsort(random.exponential(size=len(entries)) / self.weights[entries])]


class Planner:
    """Tries samples out on imagined labels."""

    def __init__(self, evidence: Evidence, design: Design) -> None:
        self._evidence, self._design = evidence, design
        self._order = design.order(np.random.default_rng(0))
        chances = design.guesses[self._order].astype(np.float64)
        self._chances = _CAUTION * chances / (1 + (_CAUTION - 1) * chances)

    def labels_for(self, width: float) -> int:
        """All that can be drawn, if no fewer will do."""
        most = len(self._order)
        sizes = np.geomspace(min(FEWEST_LABELS, most), most, _SIZES_TRIED).round().astype(int)
        enough = bisect_left(sizes[:-1], True, key=lambda size: self.width_after(size) <= width)
        return int(sizes[enough])

    def width_after(self, labels: int, *, ranker_is_useless: bool = False) -> float:
        evidence, sample = self._evidence, self._order[:labels]
        chances = self._chances[:labels]
        if ranker_is_useless:
            chances = np.full(labels, self._chances.mean())
        is_bug, is_unknown = evidence.tally.is_bug.copy(), evidence.tally.is_unknown.copy()
        # Evenly spread, which gives a typical sample at one try.
        is_bug[sample] = np.diff(np.round(np.cumsum(chances)), prepend=0) > 0
        is_unknown[sample] = False
        drawn = Draws.of_sample(sample, self._design.weights, self._design.guesses)
        tally = Tally(is_bug, evidence.tally.cannot_tell, is_unknown)
        accuracy = replace(evidence, tally=tally, draws=[*evidence.draws, drawn]).accuracy()
        return accuracy.width if accuracy else 0
