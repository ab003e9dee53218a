"""Each slice's accuracy, from the same evidence as the pool's, and whether it is worse.

A *slice* is the entries that share a value. Which ones do must not depend on their labels.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import scipy  # loads scipy.stats, which is slow, on first use
from scipy.special import betainc, expit, logit

from prioritization.exchange.binning import Column
from prioritization.statistics.accuracy import Evidence, Interval, Tally
from prioritization.statistics.draws import Draws, answered_so_far
from prioritization.statistics.shares import RISK

# A flag is false if luck put the bugs there, or if the slice's bound fails. All slices share both.
_BY_LUCK, _BOUND_FAILS = 0.025, 0.025
_HIDDEN_SHARES = np.append(np.geomspace(1e-4, 0.1, 50, endpoint=False), np.linspace(0.1, 1, 91))
_SHIFT_DEVIATION = 0.7  # how far slices are expected to differ from the ranker's log-odds
_SUREST = 1e-6


@dataclass(frozen=True)
class Slice:
    code: int
    value: str
    images: int
    labelled: int
    bugs: int
    accuracy: Interval | None  # None if nobody can tell any of its images
    flagged: bool  # worse than the images that are not flagged, by more than chance explains


class DrawsWithin(NamedTuple):
    """Entries drawn at random from one part of the pool. They speak only for slices inside it."""

    part: np.ndarray  # a mask, as long as the pool then was
    draws: Draws


class _Rest(NamedTuple):
    """Counts of the entries outside a slice, and outside those that are flagged."""

    entries: int
    bugs: int
    unknown: int
    hidden: float  # the bugs expected among the unknown ones
    draws: int

    def luck(self, size: int, accuracy: Interval) -> float:
        """The chance that a slice like the rest has as many bugs as this one has at the least.

        That is Fisher's exact test, averaged over the share of bugs that the rest may hide. The
        estimate of that share is taken to be only as sure as the random draws behind it.
        """
        fewest = math.ceil((1 - accuracy.high) * size - 1e-6)
        if fewest * self.entries <= self.bugs * size:
            return 1
        seen = self.draws * min(self.hidden / max(self.unknown, 1), 1)
        below = betainc(0.5 + seen, 0.5 + self.draws - seen, _HIDDEN_SHARES)  # Jeffreys' prior
        belief = np.diff(below, prepend=0)
        bugs = fewest + self.bugs + np.round(_HIDDEN_SHARES * self.unknown).astype(int)
        return float(belief @ scipy.stats.hypergeom.sf(fewest - 1, size + self.entries, bugs, size))


def slices(
    evidence: Evidence,
    column: Column,
    *,
    picked: np.ndarray,
    within: Sequence[DrawsWithin] = (),
    absent: np.ndarray | None = None,
) -> list[Slice]:
    """Those with an image, the least accurate first.

    `picked` masks the entries that the ranker's scores chose. `absent` masks those that are not
    to count as images, and that the tally has under "cannot tell".
    """
    tally, codes = evidence.tally, column.codes

    def by_slice(entries: np.ndarray | slice) -> np.ndarray:
        return np.bincount(codes[entries], minlength=len(column.values))

    images = by_slice(slice(None) if absent is None else ~absent)
    bugs, right, unknown = map(by_slice, (tally.is_bug, tally.is_right, tally.is_unknown))
    counted = bugs + right + unknown
    from_whole_pool = _labelled_draws(tally, evidence.draws)
    drawn = from_whole_pool | _labelled_draws(tally, [each.draws for each in within])
    hidden = _hidden_bugs(evidence, column, picked, drawn)
    judged = counted - (1 - evidence.tellable) * unknown
    is_narrowed = (by_slice(drawn) > 0) & (unknown > 0)
    of_rest = (counted, bugs, unknown, hidden, by_slice(from_whole_pool))
    tested = max(int((counted > 1).sum()), 1)

    @cache
    def accuracy(code: int, risk: float) -> Interval:
        low, high = right[code] / counted[code], 1 - bugs[code] / counted[code]
        if is_narrowed[code]:
            low, high = _bounds(evidence, codes == code, within, risk)
        estimate = float(1 - (bugs[code] + hidden[code]) / judged[code])
        return Interval.around(estimate, float(low), float(high if unknown[code] else low))

    def stands_out(code: int, totals: list[Any]) -> bool:
        rest = _Rest(*(total - x[code] for total, x in zip(totals, of_rest, strict=True)))
        # The narrower interval is at hand, and mostly settles it. Its risk is that of two ends.
        return all(
            rest.luck(int(counted[code]), accuracy(code, risk)) <= _BY_LUCK / tested
            for risk in (RISK, 2 * _BOUND_FAILS / tested)
        )

    # One bad slice would hide the next, so those that are flagged leave the comparison.
    flagged = np.zeros(len(images), bool)
    is_weak = (bugs + hidden) * judged.sum() > (bugs + hidden).sum() * judged
    while True:
        totals = [each[~flagged].sum() for each in of_rest]
        weak = np.flatnonzero(is_weak & ~flagged).tolist()
        if not (new := [code for code in weak if stands_out(code, totals)]):
            break
        flagged[new] = True

    found = []
    for code in np.flatnonzero(images).tolist():
        shown = accuracy(code, RISK) if counted[code] else None
        counts = int(images[code]), int(bugs[code] + right[code]), int(bugs[code])
        found.append(Slice(code, column.values[code], *counts, shown, bool(flagged[code])))
    return sorted(found, key=lambda x: (x.accuracy.estimate if x.accuracy else 2, -x.images))


def _labelled_draws(tally: Tally, runs: Sequence[Draws]) -> np.ndarray:
    """A mask, without those far ahead in a run: they were labelled for their rank."""
    drawn = np.zeros(len(tally.is_bug), bool)
    for run in runs:
        entries = run.entries[: run.asked]
        drawn[entries[: answered_so_far(tally.is_unknown[entries])]] = True
    return drawn & (tally.is_bug | tally.is_right)


def _bounds(
    evidence: Evidence, chosen: np.ndarray, within: Sequence[DrawsWithin], risk: float
) -> tuple[float, float]:
    """The pool's draws that fell in the slice and its own draws each have half of the risk."""
    of_pool = evidence.among(chosen)
    own = [x.draws.among(chosen) for x in within if x.part[chosen[: len(x.part)]].all()]
    sources = [of_pool]
    if any(len(run.entries) for run in own):
        sources.append(replace(of_pool, draws=own))
    found = [each for source in sources if (each := source.accuracy(risk / len(sources)))]
    lows, highs = [each.low for each in found], [each.high for each in found]
    return (max(lows), min(highs)) if max(lows) <= min(highs) else (min(lows), max(highs))


def _hidden_bugs(
    evidence: Evidence, column: Column, picked: np.ndarray, drawn: np.ndarray
) -> np.ndarray:
    """By slice. They add up to the pool's, and each slice's labels move its share of them.

    The ranker knows no metadata, so each slice's log-odds get a shift, with a normal prior.
    """
    tally, chances, count = evidence.tally, evidence.chances, len(column.values)
    rows = np.flatnonzero(drawn | (picked & (tally.is_bug | tally.is_right)))
    offsets = _log_odds(np.where(drawn[rows], chances.at_random[rows], chances.if_picked[rows]))
    codes, shifts, precision = column.codes[rows], np.zeros(count), _SHIFT_DEVIATION**-2
    for _ in range(10):
        fitted = expit(offsets + shifts[codes])
        slope = np.bincount(codes, tally.is_bug[rows] - fitted, count) - precision * shifts
        curvature = np.bincount(codes, fitted * (1 - fitted), count) + precision
        shifts += (slope / curvature).clip(-1, 1)  # A full step can overshoot.
    codes = column.codes[tally.is_unknown]
    shifted = expit(_log_odds(chances.at_random[tally.is_unknown]) + shifts[codes])
    hidden = np.bincount(codes, shifted, count)
    return hidden * evidence.hidden_bugs.sum(dtype=np.float64) / max(hidden.sum(), 1e-12)


def _log_odds(chances: np.ndarray) -> np.ndarray:
    return logit(chances.clip(_SUREST, 1 - _SUREST))
