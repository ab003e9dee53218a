"""A 95% interval for a pool's number of bugs that holds however often it is looked at.

If the pool has K bugs, F of them outside the R entries that an audit was drawn from, the audit
is a bug with probability (K - F) / R. With L(K) the product over the audits, mean(L) / L(K) is a
martingale at the true K, so by Ville's inequality it ever reaches 20 in at most 5% of runs.
This follows Waudby-Smith and Ramdas, arXiv 2006.04347.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

_RISK = 0.05
_RISK_FOR_CANNOT_TELL = 0.01
_NEGLIGIBLE_LOG_LIKELIHOOD = 20.0  # this far below its peak, L adds nothing to its sum
_GRID_POINTS = 200


@dataclass(frozen=True)
class Draw:
    """One audit, drawn uniformly from `left_before` entries."""

    bugs_before: int  # known bugs among the entries outside those
    unknown_before: int  # entries outside those whose status is unknown today
    left_before: int
    bug: bool | None  # None if the audit has no label


@dataclass(frozen=True)
class BugInterval:
    estimate: int | None  # None until an audit has a label, unless nothing is left
    low: int
    high: int


@dataclass(frozen=True)
class Accuracy:
    """The share of right predictions among the entries that someone can tell."""

    estimate: float
    low: float
    high: float

    @classmethod
    def of_errors(cls, estimate: float, low: float, high: float) -> "Accuracy":
        return cls(1 - estimate, 1 - high, 1 - low)


@dataclass(frozen=True)
class Tally:
    """What is known today, as booleans by entry. An entry that is none of these is right."""

    is_bug: np.ndarray
    cannot_tell: np.ndarray
    is_unknown: np.ndarray  # unanswered, undone or disputed

    def first(self, entries: int) -> "Tally":
        return Tally(self.is_bug[:entries], self.cannot_tell[:entries], self.is_unknown[:entries])


def audited_accuracy(
    tally: Tally, answered: np.ndarray, audits: np.ndarray, answered_before: np.ndarray
) -> tuple[BugInterval, Accuracy | None]:
    """The pool's total of bugs and its accuracy.

    `answered` holds entries in the order of their first answers, whatever chose them. Each of
    `audits` was drawn uniformly from the entries outside the first `answered_before` of those.
    """
    # The interval holds wherever the sequence is cut, so the audits still on a desk can wait.
    settled = np.flatnonzero(~tally.is_unknown[audits])
    count = settled[-1] + 1 if len(settled) else 0
    audits, before = audits[:count], answered_before[:count]
    size, left = len(tally.is_bug), int(tally.is_unknown.sum())
    unknown = np.append(0, np.cumsum(tally.is_unknown[answered]))[before]

    def total(marked: np.ndarray, risk: float) -> BugInterval:
        known = np.append(0, np.cumsum(marked[answered]))[before]
        outcomes = np.where(tally.is_unknown[audits], np.array(None), marked[audits])
        draws = list(map(Draw, known.tolist(), unknown.tolist(), size - before, outcomes))
        return bug_interval(draws, found=int(marked.sum()), left=left, risk=risk)

    if tally.cannot_tell.any():
        # More of them hide among the unlabelled, where they would pass for right predictions.
        bugs = total(tally.is_bug, _RISK - _RISK_FOR_CANNOT_TELL)
        unclear = total(tally.cannot_tell, _RISK_FOR_CANNOT_TELL)
    else:
        bugs, unclear = total(tally.is_bug, _RISK), BugInterval(0, 0, 0)
    if bugs.estimate is None or unclear.estimate is None or unclear.estimate == size:
        return bugs, None
    worst = (int(tally.is_bug.sum()) + left) / (size - int(tally.cannot_tell.sum()))
    pairs = (bugs.estimate, unclear.estimate), (bugs.low, unclear.low), (bugs.high, unclear.high)
    return bugs, Accuracy.of_errors(*(min(k / max(size - c, 1), worst) for k, c in pairs))


def bug_interval(
    draws: Sequence[Draw], *, found: int, left: int, risk: float = _RISK
) -> BugInterval:
    """The pool's total of bugs, from its audits in the order drawn.

    `found` bugs are known now and `left` entries have no label, so the result lies within
    [found, found + left]. Whatever is unknown counts as correct for `low` and as a bug for `high`.
    """
    if left == 0 or not draws:
        return BugInterval(found if left == 0 else None, found, found + left)
    known = np.array([draw.bugs_before for draw in draws])
    unknown = np.array([draw.unknown_before for draw in draws])
    rest = np.array([draw.left_before for draw in draws])
    bug = np.array([bool(draw.bug) for draw in draws])
    answered = np.array([draw.bug is not None for draw in draws])

    fewest = _Likelihood(known, rest, bug).interval(risk)
    if answered.all() and not unknown.any():
        most = fewest
    else:
        most = _Likelihood(known + unknown, rest, bug | ~answered).interval(risk)
    low = max(found, fewest[0]) if fewest else found
    high = min(found + left, most[-1]) if most else found + left
    if low > high:  # The labels have refuted the audits, so only the certain bounds remain.
        low, high = found, found + left

    if not answered.any():
        return BugInterval(None, low, high)
    middle = _Likelihood((known + unknown // 2)[answered], rest[answered], bug[answered])
    return BugInterval(min(max(middle.peak(), low), high), low, high)


class _Likelihood:
    """L(K). It is a product of linear terms, so it has one peak and bisection finds its edges."""

    def __init__(self, bugs_before: np.ndarray, left_before: np.ndarray, bug: np.ndarray) -> None:
        # Without its constant divisor, a draw's term is K - floor for a bug, or else ceiling - K.
        self._floors = bugs_before[bug]
        self._ceilings = (bugs_before + left_before)[~bug]
        self._least = int((bugs_before + bug).max())
        self._most = int((bugs_before + left_before - ~bug).min())
        # The mean must run over totals fixed before any audit's outcome was known.
        self._totals_at_start = int(left_before[0]) + 1

    def peak(self) -> int:
        totals = range(self._least, self._most)
        return self._least + bisect_left(
            totals, True, key=lambda total: self._log(total + 1) <= self._log(total)
        )

    def interval(self, risk: float) -> range:
        """Every K with L(K) > risk * mean(L). Empty if the draws contradict each other."""
        if self._least > self._most:
            return range(0)
        peak = self.peak()
        height = self._log(peak)
        bulk = self._above(height - _NEGLIGIBLE_LOG_LIKELIHOOD, peak)
        grid = np.linspace(bulk[0], bulk[-1], min(len(bulk), _GRID_POINTS))
        values = np.exp(self._log(grid[:, None]) - height)
        # The exact sum on a grid of whole numbers, and close to it on a coarser one.
        mass = np.trapezoid(values, grid) + (values[0] + values[-1]) / 2
        return self._above(height + math.log(risk * mass / self._totals_at_start), peak)

    def _above(self, level: float, peak: int) -> range:
        rising, falling = range(self._least, peak), range(peak, self._most + 1)
        start = bisect_left(rising, True, key=lambda total: self._log(total) > level)
        stop = bisect_left(falling, True, key=lambda total: self._log(total) <= level)
        return range(self._least + start, peak + stop)

    def _log(self, total: int | np.ndarray) -> Any:
        """Of one total, or of a column of them."""
        return np.log(total - self._floors).sum(-1) + np.log(self._ceilings - total).sum(-1)
