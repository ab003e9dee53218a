"""A simulated lead looks at the interval after every label, and stops when it names a winner."""

from functools import partial

import numpy as np

from benchmarks.common.cache import Arrays, cached
from benchmarks.common.fingerprints import fingerprint
from prioritization.comparing import accuracy_difference
from prioritization.labels import UNLABELLED


def verdicts(old: np.ndarray, new: np.ndarray, truth: np.ndarray, runs: int) -> Arrays:
    """By run: the labels that the "queue" and "uniform" sampling took, and the "call" as a sign."""
    key = (fingerprint(f"{__name__}:_simulate"), old, new, truth, runs)
    return cached("versions/verdicts", key, partial(_simulate, old, new, truth, runs))


def _simulate(old: np.ndarray, new: np.ndarray, truth: np.ndarray, runs: int) -> Arrays:
    """Uniform sampling gets the same rule, which skips the agreements that it has paid for.

    That is tighter than a paired rule that counts them as draws, and it lets one order serve both.
    """
    results = []
    for seed in range(runs):
        order = np.random.default_rng(seed).permutation(len(truth))
        places = np.flatnonzero((old != new)[order])
        queue = order[places]
        count, call = _first_verdict(old[queue], new[queue], truth[queue])
        results.append((count, np.append(0, places + 1)[count], call))
    return dict(zip(("queue", "uniform", "call"), np.array(results).T, strict=True))


def _first_verdict(old: np.ndarray, new: np.ndarray, truth: np.ndarray) -> tuple[int, int]:
    order, known_before = np.arange(len(truth)), np.zeros(len(truth), bool)
    for count in range(1, len(truth) + 1):
        labels = np.where(order < count, truth, UNLABELLED)
        if better := accuracy_difference(old, new, labels, order, known_before).better:
            return count, 1 if better == "new" else -1
    return len(truth), 0
