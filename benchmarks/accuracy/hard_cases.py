"""Generated pools on which the interval is most likely to fail, each with audits and a sample."""

from dataclasses import replace

import numpy as np

from benchmarks.accuracy import queues
from benchmarks.accuracy.rankings import Rankings

ENTRIES, LABELS, WIDTH = 5000, 300, 0.06

# A pool, and the share of its bugs that are skipped.
CASES = {
    "0.2% error": (queues.generated(ENTRIES, 0.002), 0.0),
    "30% error": (queues.generated(ENTRIES, 0.3), 0.0),
    "8%, and a useless ranker": (queues.useless(queues.generated(ENTRIES, 0.08)), 0.0),
    "8%, and a reversed ranker": (queues.reversed_ranker(queues.generated(ENTRIES, 0.08)), 0.0),
    "8%, and a fifth cannot be told": (queues.generated(ENTRIES, 0.08, cannot_tell=0.2), 0.0),
    "8%, and a third of the bugs are skipped": (queues.generated(ENTRIES, 0.08), 1 / 3),
}


def measure(pool: Rankings, skipped_bugs: float, runs: int) -> tuple[float, float]:
    """The share of runs in which it held at every look, and its mean width at the end."""
    held, widths = [], []
    for seed in range(runs):
        queue = queues.run(pool, LABELS, seed).signed_off(WIDTH, seed)
        lots = np.random.default_rng([seed, 2]).random(len(pool.truth))
        queue = replace(queue, skipped=np.flatnonzero(queue.tally.is_bug & (lots < skipped_bugs)))
        held.append(queue.held_throughout())
        widths.append(queue.accuracy().width)
    return float(np.mean(held)), float(np.mean(widths))
