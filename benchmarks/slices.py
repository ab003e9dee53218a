"""Measures the slices' intervals and flags on simulated queues, and writes docs/benchmarks.md."""

import argparse
import csv
from dataclasses import replace

import numpy as np

from benchmarks.accuracy.queues import Run, holds, run
from benchmarks.accuracy.rankings import Rankings, rankings
from benchmarks.common.data import HALVES, data_folder
from benchmarks.common.page import Tables, publish
from benchmarks.common.tables import table
from prioritization.exchange.binning import Column, binned
from prioritization.images.pools import PoolImage, open_pool
from prioritization.statistics.slices import Slice, slices

CASES = {"cells": ("cells", "wafer"), "groups": ("clothing", "garment")}  # data set and column
LOOKS = (50, 100, 150, 200, 400, 700)  # labels
EARLY = 200


def column_of(dataset: str, heading: str, half: str) -> Column:
    folder = data_folder() / "photos"
    with (folder / f"{dataset}_pool.csv").open(encoding="utf-8") as file:
        cells = {row["file_name"]: row[heading] for row in csv.DictReader(file)}
    with open_pool(folder / f"{dataset}_pool.zip") as pool:
        texts = [cells[each.file_name] for each in pool if isinstance(each, PoolImage)]
    middle = len(texts) // 2
    distinct, codes = np.unique(texts[middle:] if half == "pool" else texts[:middle], False, True)
    return binned(heading, distinct.tolist(), codes)


def looks(queue: Run, *columns: Column) -> list[list[list[Slice]]]:
    """For each column, its slices at each look."""
    seen = [queue.first(labels).evidence() for labels in LOOKS]
    return [[slices(x, each, picked=~x.tally.is_unknown) for x in seen] for each in columns]


def measure(pool: Rankings, column: Column, runs: int) -> dict[str, str]:
    is_right, codes = pool.truth == pool.predicted, column.codes
    truth = np.bincount(codes, is_right) / np.bincount(codes)
    held, error, false_flags = np.ones((runs, len(truth)), bool), [], 0
    flagged_at = np.full((runs, len(truth)), np.inf)
    for seed in range(runs):
        shuffled = replace(column, codes=np.random.default_rng([seed, 2]).permutation(codes))
        real, by_luck = looks(run(pool, LOOKS[-1], seed), column, shuffled)
        false_flags += any(each.flagged for look in by_luck for each in look)
        for labels, look in zip(LOOKS, real, strict=True):
            for each in look:
                assert each.accuracy
                held[seed, each.code] &= holds(each.accuracy, truth[each.code])
                if each.flagged:
                    flagged_at[seed, each.code] = min(flagged_at[seed, each.code], labels)
                if labels == EARLY:
                    error.append(abs(each.accuracy.estimate - truth[each.code]))

    def flagged_by(labels: int) -> str:
        shares = (flagged_at <= labels).mean(axis=0)
        named = (
            f"{column.values[code]} ({truth[code]:.0%} accurate) in {shares[code]:.0%}"
            for code in np.argsort(truth)
            if shares[code]
        )
        return ", ".join(named) or "none"

    return {
        "True accuracy of the pool": f"{is_right.mean():.0%}",
        "Interval held at every look, worst slice": f"{held.mean(axis=0).min():.1%}",
        "All intervals held at every look": f"{held.all(axis=1).mean():.1%}",
        f"Mean error after {EARLY} labels, in points": f"{100 * np.mean(error):.1f}",
        f"Flagged within {EARLY} labels": flagged_by(EARLY),
        f"Flagged within {LOOKS[-1]} labels": flagged_by(LOOKS[-1]),
        "Runs with any flag on shuffled metadata": f"{false_flags / runs:.1%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.slices", description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="pool", help="tune on validation")
    parser.add_argument("--runs", type=int, default=200)
    options = parser.parse_args()
    found = {
        f"`{subject}` by `{heading}`": measure(
            rankings(subject, options.half), column_of(dataset, heading, options.half), options.runs
        )
        for subject, (dataset, heading) in CASES.items()
    }
    titles = next(iter(found.values()))
    rows = ([title, *(each[title] for each in found.values())] for title in titles)
    tables = Tables(table(["Figure", *found], rows))
    print(tables)
    if options.half == "pool":
        publish("slices", tables)


if __name__ == "__main__":
    main()
