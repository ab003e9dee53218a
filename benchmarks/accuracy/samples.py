"""The sign-off sample: its coverage and width, under several allocations."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy.queues import Pool, holds
from prioritization.statistics.sign_off import Design, Guess, allocate, design, evaluate

Allocation = Callable[[int, int, Guess], Design]


def uniform(entries: int, labels: int, guess: Guess) -> Design:
    return Design(np.array([entries]), np.array([labels]))


def _by_rate(density: Callable[[np.ndarray], np.ndarray]) -> Allocation:
    def allocation(entries: int, labels: int, guess: Guess) -> Design:
        sizes = design(entries, labels, guess).sizes
        return Design(sizes, allocate(sizes, density(guess.rates(sizes)), labels))

    return allocation


OTHER_ALLOCATIONS = {
    "By size": _by_rate(np.ones_like),
    "By expected bugs": _by_rate(lambda rates: rates),
    "Neyman, no floor": _by_rate(lambda rates: np.sqrt(rates * (1 - rates))),
}


class Measured(NamedTuple):
    coverage: float
    width: float
    planned: float


def measure(
    pool: Pool,
    allocation: Allocation = design,
    *,
    labels: int,
    runs: int,
    labelled: int = 0,
    bug_rate: float = 0.1,
    skipped_bugs: float = 0.0,
) -> Measured:
    """The first `labelled` entries have labels before the draw."""
    size, guess, truth = len(pool.is_bug), Guess(bug_rate), pool.accuracy
    ranked = np.arange(labelled, size)
    plan = allocation(len(ranked), labels, guess)
    strata, random = plan.strata(ranked, size), np.random.default_rng(0)
    held, widths = [], []
    for _ in range(runs):
        sample = plan.draw(ranked, random)
        skipped = pool.is_bug[sample] & (random.random(len(sample)) < skipped_bugs)
        answered = np.append(np.arange(labelled), sample[~skipped])
        accuracy = evaluate(strata, sample, pool.tally(answered)).accuracy
        assert accuracy
        held.append(holds(accuracy, truth))
        widths.append(accuracy.high - accuracy.low)
    return Measured(float(np.mean(held)), float(np.mean(widths)), plan.expected_width(guess) / size)
