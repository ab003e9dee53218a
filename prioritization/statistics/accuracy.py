"""A pool's accuracy, from its labels, the ranker's chances and the entries drawn at random."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prioritization.statistics.calibration import Chances, Lessons, calibrated
from prioritization.statistics.draws import Draws
from prioritization.statistics.shares import RISK, Marks, share_between


@dataclass(frozen=True)
class Interval:
    """The best single figure, and a 95% interval that holds however often it is looked at."""

    estimate: float
    low: float
    high: float

    @classmethod
    def around(cls, estimate: float, low: float, high: float) -> "Interval":
        return cls(min(max(estimate, low), high), low, high)

    @property
    def width(self) -> float:
        return self.high - self.low

    def taken_from(self, whole: float) -> "Interval":
        return Interval(whole - self.estimate, whole - self.high, whole - self.low)


@dataclass(frozen=True)
class Tally:
    """What is known today, as booleans by entry. An entry that is none of these is right."""

    is_bug: np.ndarray
    cannot_tell: np.ndarray
    is_unknown: np.ndarray  # unanswered, undone or disputed

    @property
    def is_right(self) -> np.ndarray:
        return ~(self.is_bug | self.cannot_tell | self.is_unknown)


@dataclass(frozen=True)
class Evidence:
    tally: Tally
    draws: Sequence[Draws]  # in the order made
    chances: Chances
    tellable: float = 1  # the share of the unknown entries that someone could tell

    @classmethod
    def of(
        cls,
        tally: Tally,
        draws: Sequence[Draws],
        guess: np.ndarray,
        other: np.ndarray,
        picked: np.ndarray,
        left_out: np.ndarray | None = None,
    ) -> "Evidence":
        """`guess` and `other` are as for `calibrated`. `picked` masks the ranking's own picks.

        `left_out` masks those in `cannot_tell` that lack a prediction, and were never asked.
        """
        at_random, weight = np.zeros(len(guess), bool), picked.astype(np.float32)
        for run in draws:
            if len(entries := run.entries[: run.asked]):
                rarity = 1 / run.weights[entries]
                at_random[entries], weight[entries] = True, rarity / rarity.mean()
        if left_out is not None:
            at_random &= ~left_out
        labelled = ~(tally.is_unknown | tally.cannot_tell)
        unclear, clear = (int(each[at_random].sum()) for each in (tally.cannot_tell, labelled))
        foreign = float((labelled & (weight == 0)).sum() / max(labelled.sum(), 1))
        lessons = Lessons(tally.is_bug, weight * labelled, at_random)
        chances = calibrated(guess, other, lessons, foreign)
        return cls(tally, draws, chances, 1 - unclear / (unclear + clear + 1))

    def among(self, chosen: np.ndarray) -> "Evidence":
        """Of the entries in a mask, which must not depend on their labels."""
        return Evidence(
            Tally(*(each[chosen] for each in vars(self.tally).values())),
            [run.among(chosen) for run in self.draws],
            Chances(*(each[chosen] for each in vars(self.chances).values())),
            self.tellable,
        )

    @property
    def hidden_bugs(self) -> np.ndarray:
        """By entry, the chance that it is a bug which has yet to be found."""
        return self.chances.at_random * self.tally.is_unknown * self.tellable

    def accuracy(self, risk: float = RISK) -> Interval | None:
        """The share of right predictions among the entries that someone can tell, if any."""
        tally = self.tally
        if tally.cannot_tell.all():
            return None
        bugs = tally.is_bug.sum() + self.hidden_bugs.sum(dtype=np.float64)
        judged = (~tally.cannot_tell).sum() - (1 - self.tellable) * tally.is_unknown.sum()
        marks = Marks(tally.is_bug, tally.is_right, tally.is_unknown)
        bounds = share_between(marks, self.draws, risk)
        return Interval.around(float(bugs / judged), *bounds).taken_from(1)

    def bugs(self) -> Interval:
        """How many there are, found or not."""
        return self.count(self.tally.is_bug, float(self.hidden_bugs.sum(dtype=np.float64)))

    def count(
        self, marked: np.ndarray, hidden: float, risk: float = RISK, *, as_bugs: bool = True
    ) -> Interval:
        """How many entries are like the known ones in this mask. `hidden` more are expected.

        Without `as_bugs`, the draws' guesses say nothing about them.
        """
        size, unknown, draws = len(marked), self.tally.is_unknown, self.draws
        if not size:
            return Interval(0, 0, 0)
        if not as_bugs:
            draws = [replace(run, guesses=np.zeros_like(run.guesses)) for run in draws]
        low, high = share_between(Marks(marked, ~marked & ~unknown, unknown), draws, risk)
        return Interval.around(int(marked.sum()) + hidden, low * size, high * size)
