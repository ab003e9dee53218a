"""A one-off 95% interval for a pool's accuracy, from a sample stratified by rank.

Each end adds one imagined draw to the stratum where it does most harm, and then takes a quantile
of what the unsampled entries may hold. So a stratum that showed no bug still counts as doubt.
With one stratum this is close to the exact hypergeometric interval.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, expit, ndtri

from prioritization.statistics.accuracy import Accuracy, Tally

OUTSIDE = -1  # the stratum of an entry that had an answer before the draw
FEWEST_LABELS = 30

_TAIL = 0.025
_EDGES = np.array([0, 0.05, 0.1, 0.2, 0.3, 0.5, 1])  # as shares of the ranking
_FEWEST_PER_STRATUM = 2
_FLOOR = 5.0  # tuned, like the slope, on the validation half of CIFAR-10's test images

_Extent = Callable[[np.ndarray, np.ndarray, np.ndarray], float]


@dataclass(frozen=True)
class Guess:
    """What a sample is planned for. A wrong guess costs width, and never coverage."""

    bug_rate: float  # among the entries to sample from
    # How fast a bug's log-odds fall along the ranking, for each standard deviation of rank.
    slope: float = 2.0

    def rates(self, sizes: np.ndarray) -> np.ndarray:
        places = -ndtri((np.cumsum(sizes) - sizes / 2) / sizes.sum())
        curves = expit(np.linspace(-15, 15, 301)[:, None] + self.slope * places)
        overall = curves @ sizes / sizes.sum()
        return np.array([np.interp(self.bug_rate, overall, each) for each in curves.T])


@dataclass(frozen=True)
class Design:
    sizes: np.ndarray  # the strata: runs of the ranking, from its top
    draws: np.ndarray  # how many entries to draw from each

    def draw(self, ranked: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """A sample of these entries, shuffled so that its order tells an annotator nothing."""
        strata = zip(np.split(ranked, np.cumsum(self.sizes)[:-1]), self.draws, strict=True)
        drawn = [random.choice(entries, count, replace=False) for entries, count in strata]
        return random.permutation(np.concatenate(drawn))

    def strata(self, ranked: np.ndarray, entries: int) -> np.ndarray:
        """The stratum of each of the pool's entries."""
        strata = np.full(entries, OUTSIDE, np.int8)
        strata[ranked] = np.repeat(np.arange(len(self.sizes)), self.sizes)
        return strata

    def expected_width(self, guess: Guess) -> float:
        """In bugs."""
        bugs = guess.rates(self.sizes) * self.draws
        unsampled = self.sizes - self.draws
        return _most(unsampled, self.draws, bugs) - _fewest(unsampled, self.draws, bugs)


def design(entries: int, labels: int, guess: Guess) -> Design:
    """Neyman's allocation of about `labels` draws among `entries` ranked entries."""
    sizes = np.diff(np.unique(np.round(_EDGES * entries).astype(int)))
    rates = guess.rates(sizes)
    # The floor allows for the imagined bug, which weighs most where draws are sparse.
    density = np.sqrt(rates * (1 - rates) + _FLOOR / labels)
    return Design(sizes, allocate(sizes, density, labels))


def allocate(sizes: np.ndarray, density: np.ndarray, labels: int) -> np.ndarray:
    """Draws in proportion to size times density, but no more than a stratum has."""
    least = np.minimum(sizes, _FEWEST_PER_STRATUM)
    scales = np.unique(np.concatenate([[0], least / (sizes * density), 1 / density]))
    options = np.clip(scales[:, None] * sizes * density, least, sizes)
    shares = np.array([np.interp(labels, options.sum(axis=1), each) for each in options.T])
    draws = np.floor(shares + 1e-9).astype(int)
    draws[np.argsort(draws - shares)[: round(shares.sum()) - draws.sum()]] += 1
    return draws


def design_for_width(entries: int, bugs_wide: float, guess: Guess) -> Design:
    """The smallest sample whose interval is expected to span at most `bugs_wide` bugs."""
    choices = range(min(FEWEST_LABELS, entries), entries + 1)

    def is_enough(labels: int) -> bool:
        return design(entries, labels, guess).expected_width(guess) <= bugs_wide

    return design(entries, choices[bisect_left(choices[:-1], True, key=is_enough)], guess)


@dataclass(frozen=True)
class Result:
    accuracy: Accuracy | None  # None if nobody can tell any image
    bugs: tuple[float, float, float]  # the pool's total: estimate, low and high


def evaluate(strata: np.ndarray, sample: np.ndarray, tally: Tally) -> Result:
    """Judge a sample by today's labels. An entry without one counts both ways.

    Entries outside the strata count as they are. Other labels only cut off what is impossible,
    since they were not chosen at random.
    """
    sizes = np.bincount(strata[strata != OUTSIDE])
    counted = strata == OUTSIDE
    counted[sample] = True
    draws = np.bincount(strata[sample], minlength=len(sizes))
    unsampled = sizes - draws

    def total(marked: np.ndarray, extent: _Extent) -> float:
        hits = np.bincount(strata[sample], marked[sample], len(sizes))
        return float(marked[counted].sum() + extent(unsampled, draws, hits))

    bug, unclear, unknown = tally.is_bug, tally.cannot_tell, tally.is_unknown
    found, possible = int(bug.sum()), int((bug | unknown).sum())
    low, high = total(bug, _fewest), total(bug | unknown, _most)
    # Unknown entries move each end's own centre, and not the spread around it.
    centres = total(bug, _likely), total(bug | unknown, _likely)
    bugs = _within(centres[0], low, high, found, possible)
    judged = len(strata) - total(unclear, _likely)
    most_judged = len(strata) - int(unclear.sum())
    if judged < 1 or not most_judged:
        return Result(None, bugs)

    # How many entries nobody can tell is estimated too. The two doubts add as squares.
    judged_ends = [max(len(strata) - total(unclear, end), 1) for end in (_fewest, _most)]
    least, most = (
        centre / judged
        + sign * math.hypot((end - centre) / judged, centre / other - centre / judged)
        for sign, centre, end, other in zip((-1, 1), centres, (low, high), judged_ends, strict=True)
    )
    errors = _within(centres[0] / judged, least, most, found / most_judged, possible / most_judged)
    return Result(Accuracy.of_errors(*errors), bugs)


def _within(
    estimate: float, low: float, high: float, least: float, most: float
) -> tuple[float, float, float]:
    low, high = max(low, least), min(high, most)
    if low > high:  # Later labels have refuted the sample, so only the certain bounds remain.
        low, high = least, most
    return min(max(estimate, low), high), low, high


def _likely(unsampled: np.ndarray, draws: np.ndarray, hits: np.ndarray) -> float:
    return float(unsampled @ (hits / draws))


def _fewest(unsampled: np.ndarray, draws: np.ndarray, hits: np.ndarray) -> float:
    return int(unsampled.sum()) - _most(unsampled, draws, draws - hits)


def _most(unsampled: np.ndarray, draws: np.ndarray, hits: np.ndarray) -> float:
    """The upper limit of hits among the unsampled entries."""
    everything = int(unsampled.sum())
    if not everything:
        return 0
    imagined = np.eye(len(draws))[unsampled > 0]  # a row for each stratum that could take the hit
    weight = draws + imagined
    rate = (hits + imagined) / weight
    # Each stratum is beta-binomial. A beta with the same mean and variance stands for their sum.
    mean = rate @ unsampled / everything
    spread = (rate * (1 - rate) * (unsampled + weight) / (weight + 1)) @ unsampled / everything**2
    varies = spread > 0
    strength = np.maximum(mean[varies] * (1 - mean[varies]) / spread[varies] - 1, 0.01)
    limits = betaincinv(mean[varies] * strength, (1 - mean[varies]) * strength, 1 - _TAIL)
    return math.ceil(everything * max([*limits, *mean]) - 1e-6)
