"""The figures under "When to stop", beside what was true. Each function gives a table's cells."""

import numpy as np

from benchmarks.accuracy.queues import Pool, run
from prioritization.statistics.stopping import HORIZON, Estimate, bugs_left, labels_saved, next_bugs

Pairs = list[tuple[Estimate, int]]


def forecasts(pool: Pool, picks: range) -> list[str]:
    pairs, repeated = [], []
    for count in picks:
        past, truth = pool.is_bug[:count], int(pool.is_bug[count : count + HORIZON].sum())
        forecast = next_bugs(past, labels=HORIZON, at_most=HORIZON)
        assert forecast
        pairs.append((forecast, truth))
        repeated.append(abs(HORIZON * past[-HORIZON:].mean() - truth))
    return [*_cells(pairs)[:-1], f"{np.mean(repeated):.1f}"]


def left_and_saved(pool: Pool, labels: int, runs: int) -> tuple[list[str], list[str]]:
    lefts: Pairs = []
    savings: Pairs = []
    for seed in range(runs):
        queue = run(pool, labels, seed)
        total, is_bug = queue.after(labels)[0], pool.is_bug[queue.served]
        if total.estimate is None:
            continue
        left = bugs_left(total.estimate, total.low, total.high, found=int(is_bug.sum()))
        truth, picks = int(pool.is_bug.sum() - is_bug.sum()), is_bug[~queue.is_audit]
        counts = {
            "picks": len(picks),
            "found": int(picks.sum()),
            "entries": len(pool.is_bug) - int(queue.is_audit.sum()),
        }
        saved = labels_saved(**counts, missed=left)
        really = labels_saved(**counts, missed=Estimate(truth, truth, truth))
        assert saved
        assert really
        lefts.append((left, truth))
        savings.append((saved, really.low))
    return _cells(lefts), _cells(savings)


def _cells(pairs: Pairs) -> list[str]:
    """The truth, the range, how often it held, the single figure's error and bias, its share."""
    errors = [each.estimate - truth for each, truth in pairs if each.estimate is not None]
    low, high, truth = np.mean([(each.low, each.high, truth) for each, truth in pairs], axis=0)
    return [
        f"{truth:,.0f}",
        f"{low:,.0f} to {high:,.0f}",
        f"{np.mean([each.low <= truth <= each.high for each, truth in pairs]):.0%}",
        f"{np.abs(errors).mean():,.1f} ({np.mean(errors):+,.1f})" if errors else "",
        f"{len(errors) / len(pairs):.0%}",
    ]
