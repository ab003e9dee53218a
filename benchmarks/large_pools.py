"""Ranking as the pool grows: time and peak memory."""

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.common.data import classifier, load_half
from benchmarks.common.tables import table
from prioritization.labels import UNLABELLED
from prioritization.signals import store
from prioritization.signals.disk import spill
from prioritization.signals.store import Signals

_SOURCE_IMAGES, _LABELS = 5000, 5000


def _source() -> tuple[Signals, np.ndarray]:
    from prioritization.signals.stages import run_stage

    images, truth = (each[:_SOURCE_IMAGES] for each in load_half("cifar10", "validation"))
    model = classifier("cifar10_resnet20")
    signals = run_stage("sketch", model, images)
    return signals | run_stage("probes", model, images, signals), truth


def _blends(source: Signals, truth: np.ndarray, size: int) -> Iterator[Signals]:
    rng, predicted = np.random.default_rng(0), source["predicted"]
    by_class, counts = np.argsort(predicted), np.bincount(predicted)
    for block in store.blocks(size):
        rows = np.arange(block.start, block.stop)
        first = rng.integers(len(truth), size=len(rows))
        classes = predicted[first]
        second = by_class[(counts.cumsum() - counts)[classes] + rng.integers(counts[classes])]
        part = store.select(source, first) | {"truth": truth[first].astype(np.int32)}
        share = rng.uniform(0.2, 0.5, (len(rows), 1))
        for name in ("hidden_sketch", "actgraph_sketch"):
            blend = (1 - share) * part[name] + share * source[name][second]
            part[name] = blend.astype(part[name].dtype)
        yield part | {"look_alike": rows.astype(np.int32)}  # The app has these from the import.


def _measure(source: Signals, truth: np.ndarray, size: int) -> list[float]:
    from prioritization.loop import rank

    signals = spill(_blends(source, truth, size))
    labels, answers = np.full(size, UNLABELLED, np.int32), signals.pop("truth")
    picks = np.random.default_rng(0).choice(size, _LABELS, replace=False)
    labels[picks] = answers[picks]
    start = time.perf_counter()
    rank("auto", signals, labels)
    seconds = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return [seconds, peak]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    sizes, rows = parser.parse_args().sizes, []
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh:
        source = fresh.submit(_source).result()
        for size in sizes:
            retrain, peak = fresh.submit(_measure, *source, size).result()
            rows.append([f"{size:,}", f"{retrain:.1f} s", f"{peak / 2**20:.0f} MiB"])
    print(table(["Images", "A retrain", "Peak memory"], rows))


if __name__ == "__main__":
    main()
