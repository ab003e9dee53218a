"""The figures of a queue with default settings, beside the truth, for one subject."""

from functools import partial

import numpy as np

from benchmarks.accuracy import release
from benchmarks.accuracy.queues import Run, holds, reversed_ranker, run, true_accuracy, useless
from benchmarks.accuracy.rankings import PICKS, Rankings, rankings
from benchmarks.common.cache import Arrays, cached
from benchmarks.common.fingerprints import fingerprint
from prioritization.statistics import stopping
from prioritization.statistics.draws import default_audit_share
from prioritization.statistics.per_class import PerClass

RUNS, COVERAGE_RUNS, SIGN_OFF_RUNS, SLOW_RUNS = 200, 500, 100, 20
ESTIMATE_AFTER, WIDTH_AFTER = 200, (300, 1000)
SIGN_OFF_AFTER, SIGN_OFF_WIDTH = 500, 0.04
FORECAST_AFTER = (50, 100, 200, 400, 600)
WORST_CLASSES = 3


def measured(subject: str, half: str) -> Arrays:
    """Each is a mean over runs."""
    pool = rankings(subject, half)
    key = (fingerprint(f"{__name__}:_measure", skip=("benchmarks.ranking",)), list(pool))
    return cached(f"accuracy/{subject}-{half}", key, partial(_measure, pool))


def _measure(pool: Rankings) -> Arrays:
    truth, is_bug = true_accuracy(pool), pool.truth != pool.predicted
    runs = [run(pool, PICKS, seed) for seed in range(RUNS)]
    figures = {
        "error": [abs(x.first(ESTIMATE_AFTER).accuracy().estimate - truth) for x in runs],
        "held": _held(pool),
        "held useless": _held(useless(pool)),
        "held reversed": _held(reversed_ranker(pool)),
    }
    for labels in WIDTH_AFTER:
        without = is_bug[pool.order[:labels]].sum()
        figures |= {
            f"width {labels}": [each.first(labels).accuracy().width for each in runs],
            f"released {labels}": [release.width(pool, labels, seed) for seed in range(RUNS)],
            f"cost {labels}": [1 - is_bug[x.served[:labels]].sum() / without for x in runs],
        }
    parts = [_sign_off(each, seed) for seed, each in enumerate(runs[:SIGN_OFF_RUNS])]
    for part in (*parts, *(_forecasts(each) | _classes(each) for each in runs[:SLOW_RUNS])):
        for name, values in part.items():
            figures.setdefault(name, []).extend(values)
    return {name: np.array(np.mean(values)) for name, values in figures.items()}


def _held(pool: Rankings) -> list[float]:
    return [run(pool, PICKS, seed).held_throughout() for seed in range(COVERAGE_RUNS)]


def _sign_off(queue: Run, seed: int) -> dict[str, list[float]]:
    signed = queue.first(SIGN_OFF_AFTER).signed_off(SIGN_OFF_WIDTH, seed)
    return {
        "sample": [len(signed.served) - SIGN_OFF_AFTER],
        "signed width": [signed.accuracy().width],
        "signed held": [signed.held_throughout()],
    }


def _forecasts(queue: Run) -> dict[str, list[float]]:
    errors, held = [], []
    for labels in FORECAST_AFTER:
        now, later = queue.first(labels), queue.first(labels + stopping.HORIZON)
        share, truth = default_audit_share(len(now.audits)), later.bugs - now.bugs
        forecast = stopping.next_bugs(now.evidence(), now.waiting, audit_share=share, at_most=PICKS)
        errors.append(float(abs(forecast.estimate - truth)))
        held.append(float(forecast.low <= truth <= forecast.high))
    return {"forecast error": errors, "forecast held": held}


def _classes(queue: Run) -> dict[str, list[float]]:
    pool, now = queue.pool, queue.first(WIDTH_AFTER[0])
    labels = np.where(now.tally.is_unknown, -1, pool.truth)
    count = int(np.max([pool.truth, pool.predicted, pool.runner_up])) + 1
    classes = PerClass(now.evidence(), labels, pool.predicted, pool.runner_up, count)
    figures: dict[str, list[float]] = {}
    for number in classes.worst_first()[:WORST_CLASSES].tolist():
        wholes = {"precision": pool.predicted == number, "recall": pool.truth == number}
        for name, found in zip(wholes, classes.precision_and_recall(number), strict=True):
            if found and wholes[name].any():
                truth = float((pool.truth == pool.predicted)[wholes[name]].mean())
                figures.setdefault(f"{name} error", []).append(abs(found.estimate - truth))
                figures.setdefault(f"{name} width", []).append(found.width)
                figures.setdefault(f"{name} held", []).append(holds(found, truth))
    return figures
