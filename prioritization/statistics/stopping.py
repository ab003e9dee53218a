"""Whether more labels are worth it."""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # loads scipy.stats, which is slow, on first use

from prioritization.statistics.accuracy import Evidence, Interval

HORIZON = 100

_FORECAST_IN_LABELS = 30  # a forecast is as uncertain as a rate from this many labels


@dataclass(frozen=True)
class Estimate:
    estimate: int
    low: int
    high: int

    def plus(self, known: int) -> "Estimate":
        return Estimate(self.estimate + known, self.low + known, self.high + known)


def bugs_left(total: Interval, *, found: int) -> Estimate:
    low, high = math.ceil(total.low - 1e-6), math.floor(total.high + 1e-6)
    low, high = min(low, high), max(low, high)
    return Estimate(min(max(round(total.estimate), low), high), low, high).plus(-found)


def next_bugs(
    evidence: Evidence, waiting: np.ndarray, *, audit_share: float, at_most: int
) -> Estimate:
    """The bugs among the next labels, with a rough 95% range.

    `waiting` has the entries that can still be served, in the ranking's order.
    """
    labels = min(HORIZON, len(waiting))
    picks = round(labels * (1 - audit_share))
    expected = evidence.chances.if_picked[waiting[:picks]].sum()
    if picks < labels:
        expected += (labels - picks) * evidence.chances.at_random[waiting[picks:]].mean()
    expected = min(float(expected), float(evidence.hidden_bugs.sum()))
    rate = expected / max(labels, 1)
    # Half a bug and half a right prediction keep the range open at either end.
    shape = _FORECAST_IN_LABELS * np.array([rate, 1 - rate]) + 0.5
    low, high = scipy.stats.betabinom.ppf([0.025, 0.975], labels, *shape)
    ends = expected, min(low, expected), max(high, expected)
    return Estimate(*(min(round(each), at_most) for each in ends))


def labels_saved(*, picks: int, found: int, entries: int, missed: Estimate) -> Estimate | None:
    """How many more labels than `picks` a random order needs, on average, for `found` bugs.

    The picks came from `entries` entries, which hold `missed` bugs besides.
    """
    if not found:
        return None

    def saved(others: int) -> int:
        return round(found * (entries + 1) / (found + others + 1)) - picks

    return Estimate(saved(missed.estimate), saved(missed.high), saved(missed.low))
