"""Compares smaller and retrained versions with their parents, and writes into docs/benchmarks.md.

Results are cached, so a stopped run resumes. The exit status is 1 if the target is missed.
"""

import argparse
import sys

import numpy as np

from benchmarks.common.data import HALVES
from benchmarks.common.page import Tables, publish
from benchmarks.common.tables import spread, table
from benchmarks.ranking.catalogue import PHOTO_SUBJECTS, SUBJECTS
from benchmarks.versions import retraining
from benchmarks.versions.copies import MISSED, copies_table
from benchmarks.versions.inheriting import first_picks
from benchmarks.versions.lineage import (
    RANKED_RECIPES,
    RECIPES,
    predictions_of,
    signals_of,
    true_labels,
)
from benchmarks.versions.verdicts import verdicts
from prioritization.comparing import changes

RUNS, SEEDS = 100, 5
LEAST_SAVING, CLOSE = 5, 0.02  # for versions whose accuracies are this close
RETRAINING_RUNS, MOST_WRONG_CALLS = 300, 0.05


def verdict_table(half: str) -> str:
    old, truth, rows = predictions_of(None, half), true_labels(half), []
    for recipe in RECIPES:
        new = predictions_of(recipe, half)
        found, runs = changes(old, new, truth, 10), verdicts(old, new, truth, RUNS)
        gain = found.fixed.count - found.regressed.count
        queue, uniform = runs["queue"].mean(), runs["uniform"].mean()
        saving = f"**{uniform / queue:.1f}x**"
        misses = abs(gain) <= CLOSE * len(truth) and uniform < LEAST_SAVING * queue
        rows.append(
            [
                str(recipe),
                f"{(old != new).sum():,}",
                f"{found.fixed.count:,} / {found.regressed.count:,}",
                f"{100 * gain / len(truth):+.2f}",
                f"{queue:,.0f}",
                f"{uniform:,.0f}",
                f"{saving} {MISSED}" if misses else saving,
                f"{(runs['call'] != np.sign(gain)).sum()} of {RUNS}",
            ]
        )
    about = ["Version", "Disagreements", "Fixed / regressed", "Difference, in points"]
    return table([*about, "Queue", "Uniform", "Saving", "Wrong calls"], rows)


def inheritance_table(half: str) -> str:
    parent, truth, rows = signals_of(None, half), true_labels(half), []
    for recipe in RANKED_RECIPES:
        runs = [first_picks(parent, signals_of(recipe, half), truth, x) for x in range(SEEDS)]
        bugs, inherited, cold = (
            np.array([run[name] for run in runs]) for name in ("bugs", "inherited", "cold")
        )
        figures = map(spread, (inherited, cold, inherited - cold))
        rows.append([str(recipe), f"{bugs.mean():,.0f}", *figures])
    return table(["Version", "Bugs left", "Inherited", "Cold start", "Difference"], rows)


def retraining_table(half: str) -> str:
    """It splits all of each photo set, whatever the half."""
    rows = []
    for title, cases in retraining.CASES.items():
        for case in cases:
            runs = [retraining.outcomes(each, case, RETRAINING_RUNS) for each in PHOTO_SUBJECTS]
            cells = [_called_better(case, each["labels"]) for each in runs]
            naive = np.mean([each["naive"] for each in runs])
            rows.append([title, f"`{case.scope}`", *cells, f"{naive:.0%}"])
    titles = [SUBJECTS[each].title for each in PHOTO_SUBJECTS]
    return table(["New version", "Export", *titles, "Judged on the whole pool"], rows)


def _called_better(case: retraining.Case, labels: np.ndarray) -> str:
    if case.kind in ("memorised", "equal"):
        share = (labels >= 0).mean()
        misses = share > MOST_WRONG_CALLS
    else:
        share = ((labels >= 0) & (labels <= retraining.FURTHER_LABELS)).mean()
        misses = share <= 0.5 and case.pool_share == 1
    return f"{share:.1%} {MISSED}" if misses else f"{share:.1%}"


PARTS = {
    "verdicts": verdict_table,
    "inheritance": inheritance_table,
    "retraining": retraining_table,
    "copies": copies_table,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.versions", description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="pool", help="tune on validation only")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options, missed = parser.parse_args(), False
    half = options.half
    for part in options.parts:
        print(text := PARTS[part](half), end="\n\n", flush=True)
        missed |= MISSED in text
        if half == "pool":
            publish(part, Tables(text))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
