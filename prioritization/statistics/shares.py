"""An interval for the share of a pool that is marked, which holds however often it is looked at.

For each possible share, a bettor wagers that the next random draw will show more than that share
implies. At the true share the bets are fair, so by Ville's inequality the wealth ever grows
1 / risk times in at most that share of runs, and a share is ruled out once it does. This follows
Waudby-Smith and Ramdas, arXiv 2010.09686, with weights and guesses as in arXiv 2305.06884.

A sample is also tested once, as a whole, which needs about half as many labels. LowerEnd and
samples divide the risk.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy  # loads scipy.optimize, which is slow, on first use
from scipy.special import expit, ndtri

from prioritization.statistics.draws import Draws, answered_so_far

RISK = 0.05

_RISK_FOR_FIRST_KIND = 0.7  # for bettors or for samples, by whether audits or a sample came first
_RISK_FOR_NEXT_SAMPLE = 0.75  # of what earlier samples have left
# Old draws say nothing of new images, so bettors also begin when the pool had these shares of its
# present size.
_FRESH_STARTS = (0, 0.5, 0.75, 0.9, 0.98)

_MOST_AT_STAKE = 0.8  # the share of its wealth that a bet may lose on one draw
_SHORTEST_HORIZON = 70  # stakes suit an interval after this many draws, and then after all so far
_USUAL_VARIANCE, _USUAL_IN_DRAWS = 0.1, 3
_STAKES_IN_HINDSIGHT = expit(np.linspace(-7, 3, 41))[:, None]


class Marks(NamedTuple):
    """Booleans by entry. One that is neither marked nor unmarked nor unknown is not counted."""

    marked: np.ndarray
    unmarked: np.ndarray
    unknown: np.ndarray


class _Steps(NamedTuple):
    """By draw, in the units of a mean over the entries that it could have taken."""

    value: np.ndarray  # its expectation is the share of marks among those entries
    least: np.ndarray  # the lowest value that any of them could have given
    uncounted: np.ndarray  # an entry that is not counted adds this many times the share to `value`
    surprise: np.ndarray  # how far a known entry was from its guess
    marked_before: np.ndarray  # known marks among the other entries
    counted: np.ndarray  # those entries, and the others that are counted or unknown

    def gains(self, share: float) -> tuple[np.ndarray, np.ndarray]:
        """What each draw wins for a stake of 1 if this is the share, and the most it could lose."""
        expected = share * self.counted - self.marked_before
        room = np.maximum(expected - self.least, 1e-9)
        return self.value + share * self.uncounted - expected, room


class LowerEnd:
    """Rules out low shares. An unknown entry is taken as unmarked, which keeps most of them in.

    With `flipped` the share is that of the unmarked entries, which gives the upper end.
    """

    def __init__(self, marks: Marks, draws: Sequence[Draws], risk: float, *, flipped: bool) -> None:
        if flipped:
            marks = Marks(marks.unmarked, marks.marked, marks.unknown)
        marked, counted = int(marks.marked.sum()), sum(int(each.sum()) for each in marks)
        self.certain = marked / counted, (marked + int(marks.unknown.sum())) / counted
        self._tests: list[Callable[[float], float]] = []
        if not (draws := [run for run in draws if len(run.entries[: run.asked])]):
            return
        steps = [_steps(marks, run, flipped) for run in draws]
        for_bettors = 1 - _RISK_FOR_FIRST_KIND if draws[0].is_sample else _RISK_FOR_FIRST_KIND
        self._add_bettors(marks.unknown, draws, steps, risk * for_bettors)
        self._add_samples(draws, steps, risk * (1 - for_bettors))

    def lead(self, share: float) -> float:
        """Above 0 if the share has been ruled out at any draw."""
        return max((test(share) - 1 for test in self._tests), default=-1)

    def lowest(self) -> float:
        least, most = self.certain
        if self.lead(least) <= 0:
            return least
        if self.lead(most) > 0:
            return math.inf
        return float(scipy.optimize.brentq(self.lead, least, most, xtol=1e-8))

    def _add_bettors(
        self, unknown: np.ndarray, draws: list[Draws], steps: list[_Steps], risk: float
    ) -> None:
        lengths = (answered_so_far(unknown[run.entries[: run.asked]]) for run in draws)
        read = [[each[:n] for each in run] for run, n in zip(steps, lengths, strict=True)]
        sizes = np.maximum.accumulate([len(run.weights) for run in draws])
        firsts = np.unique(np.searchsorted(sizes, np.multiply(_FRESH_STARTS, len(unknown))))
        # A bettor has more of the risk if it begins after more growth.
        parts = np.sqrt(np.diff(np.append(sizes, len(unknown))[firsts], prepend=0))
        for first, part in zip(firsts, parts / parts.sum(), strict=True):
            if any(len(run[0]) for run in read[first:]):
                own = _Steps(*map(np.concatenate, zip(*read[first:], strict=True)))
                goal = -math.log(risk * part)
                self._tests.append(partial(_best_wealth, own, _stakes(own.surprise, goal), goal))

    def _add_samples(self, draws: list[Draws], steps: list[_Steps], risk: float) -> None:
        """One that was given up has spent its part, so drawing until one pleases gains nothing."""
        samples = [pair for pair in zip(draws, steps, strict=True) if pair[0].is_sample]
        size = max((len(run.weights) for run, _ in samples), default=0)
        samples.sort(key=lambda pair: len(pair[0].weights) < _FRESH_STARTS[-1] * size)
        for _, own in samples:
            goal = ndtri(risk * _RISK_FOR_NEXT_SAMPLE) ** 2 / 2
            self._tests.append(partial(_wealth_in_hindsight, own, goal))
            risk *= 1 - _RISK_FOR_NEXT_SAMPLE


def share_between(marks: Marks, draws: Sequence[Draws], risk: float = RISK) -> tuple[float, float]:
    """Of the counted entries, of which there must be one. `draws` are in the order made."""
    draws = draws if marks.unknown.any() else []
    # In the rare run whose draws contradict each other or later labels, it gives way by degrees.
    for each in (risk, risk / 30, risk / 1000):
        below, above = (LowerEnd(marks, draws, each / 2, flipped=x) for x in (False, True))
        low, unmarked = below.lowest(), above.lowest()
        high = below.certain[1] if unmarked == above.certain[0] else 1 - unmarked
        if low <= high:
            return low, high
    return below.certain


def _steps(marks: Marks, draws: Draws, flipped: bool) -> _Steps:
    guesses = 1 - draws.guesses if flipped else draws.guesses
    uncounted, entries = ~(marks.marked | marks.unmarked | marks.unknown), draws.entries
    left = draws.total_left(np.ones(len(uncounted), bool))
    mean_weight, mean_guess = (draws.total_left(x) / left for x in (draws.weights, guesses))
    scale = mean_weight / draws.weights[entries]
    could_be_drawn = draws.weights > 0
    reach = (guesses[could_be_drawn] / draws.weights[could_be_drawn].astype(np.float64)).max()
    surprise = scale * (marks.marked[entries] - guesses[entries].astype(np.float64))
    return _Steps(
        value=mean_guess + surprise,
        least=mean_guess - mean_weight * reach,
        uncounted=scale * uncounted[entries],
        surprise=np.where(marks.marked[entries] | marks.unmarked[entries], surprise, 0),
        marked_before=(marks.marked.sum() - draws.total_left(marks.marked)) / left,
        counted=((~uncounted).sum() + draws.total_left(uncounted)) / left,
    )


def _stakes(surprise: np.ndarray, goal: float) -> np.ndarray:
    """Each depends on earlier draws alone, as a fair bet must."""
    before = np.arange(len(surprise))
    squares = (surprise - (np.cumsum(surprise) - surprise) / (before + 1)) ** 2
    earlier = _USUAL_IN_DRAWS * _USUAL_VARIANCE + np.cumsum(squares) - squares
    variance = earlier / (_USUAL_IN_DRAWS + before)
    return np.sqrt(2 * goal / (np.maximum(before, _SHORTEST_HORIZON) * variance))


def _best_wealth(steps: _Steps, stakes: np.ndarray, goal: float, share: float) -> float:
    """In logarithms, over the goal."""
    gains, room = steps.gains(share)
    return float(np.log1p(np.minimum(stakes, _MOST_AT_STAKE / room) * gains).cumsum().max() / goal)


def _wealth_in_hindsight(steps: _Steps, goal: float, share: float) -> float:
    """That of the best fixed stake is the empirical likelihood ratio, a chi-square when doubled.

    One imagined draw loses all that it can, so that a sample without marks still leaves doubt.
    """
    # A draw from fewer entries says more about their total.
    gains, room = (each * steps.counted for each in steps.gains(share))
    gains = np.append(gains, -np.median(room))
    return float(np.log1p(_STAKES_IN_HINDSIGHT * gains / -gains.min()).sum(axis=1).max() / goal)
