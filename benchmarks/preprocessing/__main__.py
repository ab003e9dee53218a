"""Measures the preprocessing check under every preset, and writes into docs/benchmarks.md.

Each model's outputs are cached, so a stopped run resumes. It exits with 1 if a target is missed.
"""

import argparse
import sys
from collections.abc import Callable

import numpy as np

from benchmarks.common.cache import Arrays, cached
from benchmarks.common.data import HALVES
from benchmarks.common.fingerprints import fingerprint
from benchmarks.common.page import Tables, publish
from benchmarks.common.tables import table
from benchmarks.preprocessing.cases import Case, cases_of
from benchmarks.preprocessing.fitting import fitted_weights
from benchmarks.preprocessing.pools import KINDS, NATURAL
from benchmarks.preprocessing.subjects import SUBJECTS, Subject, runs_of
from prioritization.classifiers.gains import TOLERANCE

COSTLY, LEAST_CAUGHT, MOST_FALSE = 0.1, 0.9, 0.05
_HEADER = (
    *("Caught", "Caught with no encoder", "False warnings", "False with no encoder"),
    *("Fixed after labels", "Labels asked for", "Fixes", "Worse", "Over 3 points off"),
)

Results = dict[tuple[Subject, str], Arrays]


def results_of(subject: Subject, kind: str, half: str, pools: int) -> Arrays:
    """`Case`'s fields, as columns."""
    runs = runs_of(subject, half)

    def compute() -> Arrays:
        cases = list(cases_of(runs, kind, pools))
        return {name: np.array([getattr(each, name) for each in cases]) for name in Case._fields}

    key = (fingerprint("benchmarks.preprocessing.cases:cases_of"), runs.outputs, kind, pools)
    return cached("presets/cases", key, compute)


def figures(results: Results, chosen: Callable[[Subject, str], bool]) -> list[float]:
    """In the order of the header. NaN where there is no such case."""
    parts = [each for key, each in results.items() if chosen(*key) and len(each["warns"])]
    if not parts:
        return []
    found = {name: np.concatenate([each[name] for each in parts]) for name in Case._fields}
    is_costly = found["right_accuracy"] - found["accuracy"] > COSTLY
    is_fixed = is_costly & (found["applied"] > found["accuracy"])
    applied = np.concatenate([found["applied"], found["applied_on_ranked"]])

    def mean(values: np.ndarray) -> float:
        return float(values.mean()) if len(values) else np.nan

    return [
        *(
            mean(found["warns"][cases & (found["has_encoder"] == has_encoder)])
            for cases in (is_costly, found["is_right"])
            for has_encoder in (True, False)
        ),
        mean(is_fixed[is_costly]),
        mean(found["labels_asked"][is_fixed]),
        (~np.isnan(applied)).sum(),
        (applied < np.tile(found["accuracy"], 2)).sum(),
        (applied < np.tile(found["best_preset"], 2) - TOLERANCE).sum(),
    ]


def tabulated(title: str, rows: dict[str, list[float]]) -> str:
    def cells(found: list[float]) -> list[str]:
        texts = [*(f"{x:.0%}" for x in found[:5]), *(f"{x:,.0f}" for x in found[5:])]
        return ["-" if "nan" in each else each for each in texts]

    return table([title, *_HEADER], ([name, *cells(each)] for name, each in rows.items() if each))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.preprocessing", description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="pool", help="tune on validation only")
    parser.add_argument("--pools", type=int, default=5, help="of each kind, for each model")
    parser.add_argument("--fit", action="store_true", help="print the weights for clues.py")
    options = parser.parse_args()
    if options.fit:
        print(fitted_weights())
        return 0
    subjects = [each for each in SUBJECTS if options.half == "pool" or not each.held_out]
    results = {
        (subject, kind): results_of(subject, kind, options.half, options.pools)
        for subject in subjects
        for kind in KINDS
    }

    def natural(chosen: Callable[[Subject], bool]) -> list[float]:
        return figures(results, lambda subject, kind: kind == NATURAL and chosen(subject))

    def of_kind(wanted: str) -> list[float]:
        return figures(results, lambda _, kind: kind == wanted)

    judged = {
        "Used for tuning": natural(lambda x: not x.held_out and not x.wants),
        "Held out": natural(lambda x: x.held_out and not x.wants),
        "Made to want another preset": natural(lambda x: bool(x.wants)),
    }
    skewed = {kind: of_kind(kind) for kind in KINDS[1:]}
    by_model = {each.title: natural(each.__eq__) for each in subjects}
    tables = Tables(tabulated("Models or pools", judged | skewed), tabulated("Model", by_model))
    print(tables)
    if options.half == "pool":
        publish("preprocessing", tables)
    return int(
        any(min(x[:2]) < LEAST_CAUGHT or max(x[2:4]) > MOST_FALSE for x in judged.values() if x)
        or figures(results, lambda *_: True)[-2] > 0
    )


if __name__ == "__main__":
    sys.exit(main())
