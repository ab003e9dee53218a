"""Lower bounds on the mean gain of a new version: 1 for an image fixed, -1 for one regressed.

An upper bound is minus the lower bound of minus the gains. `tail` is the chance that a bound fails.
"""

import math
from collections.abc import Callable

import numpy as np
import scipy  # loads scipy.optimize, which is slow, on first use
from scipy.special import betaincinv, logsumexp, ndtri

_MOST_AT_STAKE = 0.9  # the share of its wealth that a bet may lose on one draw
_STAKES = np.array([0.6, 0.4, 0.25, 0.12, 0.05])[:, None]  # for a verdict early, and ever later


def winnings(draws: np.ndarray, mean: np.ndarray | float, stakes: np.ndarray) -> float:
    """The log of the most that a unit of wealth has grown to, by bets that draws exceed `mean`.

    It is split among the rows of `stakes`. If the mean is true the bets are fair, so by Ville's
    inequality the wealth ever grows k-fold with a chance of at most 1/k.
    """
    bets = stakes / np.maximum(1, stakes * (1 + mean) / _MOST_AT_STAKE)
    wealth = logsumexp(np.log1p(bets * (draws - mean)).cumsum(axis=1), axis=0)
    return float(wealth.max()) - math.log(len(stakes))


def least_mean_so_far(draws: np.ndarray, tail: float) -> float:
    """From independent draws. It holds however often it is looked at."""

    def excess(mean: float) -> float:
        return winnings(draws, mean, _STAKES) + math.log(tail)

    return _root(excess, 1) if len(draws) else -1


def least_mean(gains: np.ndarray, tail: float) -> float:
    """From a whole sample: Tango's score bound, with half a correction for continuity.

    At 0 it is McNemar's test. It stays below 0 even if no image has changed.
    """
    fixed, regressed, size = int((gains > 0).sum()), int((gains < 0).sum()), len(gains)
    if regressed == size:
        return -1

    def excess(mean: float) -> float:
        # The likeliest share of regressions, given this mean, is the root of a quadratic.
        linear = (2 * size - fixed + regressed) * mean - fixed - regressed
        root = math.sqrt(max(linear**2 + 8 * size * regressed * mean * (1 - mean), 0))
        variance = max((root - linear) / (2 * size) + mean * (1 - mean), 0)
        return fixed - regressed - 0.5 - size * mean + ndtri(tail) * math.sqrt(size * variance)

    return _root(excess, (fixed - regressed) / size)


def share_between(count: int, size: int, tail: float) -> tuple[float, float]:
    """Clopper and Pearson's bounds on a share."""
    low = betaincinv(count, size - count + 1, tail) if count else 0
    return float(low), float(betaincinv(count + 1, size - count, 1 - tail) if count < size else 1)


def _root(excess: Callable[[float], float], most: float) -> float:
    """Where the evidence against a mean, which falls as the mean rises, no longer suffices."""
    return scipy.optimize.brentq(excess, -1, most, xtol=1e-7) if excess(-1) > 0 else -1
