"""Whether more labels are worth it. Only labels are used: a ranker's scores are not calibrated."""

from dataclasses import dataclass

import numpy as np
import scipy  # loads scipy.stats, which is slow, on first use
from scipy.special import expit

HORIZON = 100
FEWEST_PICKS = 50

_HALF_LIFE = 400  # in picks
_TREND_PENALTY = 0.1
_LOOSEST = 5  # a range whose top is more times its bottom than this supports no single figure


@dataclass(frozen=True)
class Estimate:
    estimate: int | None  # None where the range is too loose for one
    low: int
    high: int

    def plus(self, known: int) -> "Estimate":
        middle = None if self.estimate is None else self.estimate + known
        return Estimate(middle, self.low + known, self.high + known)


def bugs_left(estimate: float, low: float, high: float, *, found: int) -> Estimate:
    """From the pool's total of bugs, as audits or a sign-off sample give it."""
    middle, least, most = (round(each) - found for each in (estimate, low, high))
    return Estimate(middle if most <= _LOOSEST * least else None, least, most)


def next_bugs(pick_is_bug: np.ndarray, *, labels: int, at_most: int) -> Estimate | None:
    """The bugs among the next `labels` ranked picks, with a rough 95% range.

    It extends the trend of the picks so far, and the latest count most.
    """
    picks = len(pick_is_bug)
    if picks < FEWEST_PICKS or not labels:
        return None
    places = np.arange(picks)
    weights = 0.5 ** (places[::-1] / _HALF_LIFE)
    # Measured from the middle of the coming picks, so the intercept is the log-odds there.
    distance = np.log((places + HORIZON) / (picks + labels / 2 + HORIZON))
    log_odds, variance = _intercept(distance, pick_is_bug, weights)
    rate = float(expit(log_odds))
    strength = 1 / (variance * rate * (1 - rate))
    low, high = scipy.stats.betabinom.ppf(
        [0.025, 0.975], labels, rate * strength, (1 - rate) * strength
    )
    return Estimate(*(min(round(each), at_most) for each in (labels * rate, low, high)))


def _intercept(x: np.ndarray, bugs: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Of a weighted logistic regression, with its variance, which scikit-learn does not give."""
    # Half a bug at the latest pick keeps the fit finite when all picks agree.
    x, bugs, weights = np.append(x, x[-1]), np.append(bugs, 0.5), np.append(weights, 1)
    columns = np.column_stack([np.ones(len(x)), x])
    penalty, fit = np.diag([0, _TREND_PENALTY]), np.zeros(2)
    for _ in range(40):
        rates = expit(columns @ fit)
        covariance = np.linalg.inv(columns.T * (weights * rates * (1 - rates)) @ columns + penalty)
        step = covariance @ (columns.T @ (weights * (bugs - rates)) - penalty @ fit)
        fit += step / max(1, np.abs(step).max())  # a full Newton step can overshoot
    return float(fit[0]), float(covariance[0, 0])


def labels_saved(*, picks: int, found: int, entries: int, missed: Estimate) -> Estimate | None:
    """How many more labels than `picks` a random order needs, on average, for `found` bugs.

    The picks came from `entries` entries, which hold `missed` bugs besides.
    """
    if not found:
        return None

    def saved(others: int) -> int:
        return round(found * (entries + 1) / (found + others + 1)) - picks

    middle = None if missed.estimate is None else saved(missed.estimate)
    return Estimate(middle, saved(missed.high), saved(missed.low))
