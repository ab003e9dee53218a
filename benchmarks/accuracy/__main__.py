"""Measures the dashboard's estimates, and writes summaries into docs/benchmarks.md."""

import argparse

import numpy as np

from benchmarks.accuracy import hard_cases, subjects
from benchmarks.common.cache import Arrays
from benchmarks.common.data import HALVES
from benchmarks.common.page import Tables, publish
from benchmarks.common.tables import table
from benchmarks.ranking.catalogue import SUBJECTS

HARD_RUNS = 300


def subject_table(half: str) -> Tables:
    # The validation halves are for tuning, which must never see a held-out subject.
    names = [name for name, each in SUBJECTS.items() if half == "pool" or not each.held_out]
    found = [subjects.measured(name, half) for name in names]
    is_held_out = np.array([SUBJECTS[name].held_out for name in names])
    rows, columns = [], []
    by_figure = {name: np.array([each[name] for each in found]) for name in found[0]}
    for title, values, form in _figures(by_figure):
        worst = np.nanargmin(values) if "held" in title.lower() else np.nanargmax(values)
        apart = format(np.nanmean(values[is_held_out]), form) if is_held_out.any() else ""
        at = f"{values[worst]:{form}} ({SUBJECTS[names[worst]].title})"
        rows.append([title, format(np.nanmean(values), form), apart, at])
        columns.append([format(each, form) for each in values])
    details = table(["Subject", *(row[0] for row in rows)], zip(names, *columns, strict=True))
    return Tables(table(["Figure", "Mean", "Mean of held-out subjects", "Worst"], rows), details)


def _figures(of: Arrays) -> list[tuple[str, np.ndarray, str]]:
    """A title, a value for each subject, and a format."""
    rows = [
        ("Held at every look", of["held"], ".1%"),
        ("Held with a useless ranker", of["held useless"], ".1%"),
        ("Held with a reversed ranker", of["held reversed"], ".1%"),
        (f"Error after {subjects.ESTIMATE_AFTER} labels", 100 * of["error"], ".1f"),
    ]
    for n in subjects.WIDTH_AFTER:
        width, released = of[f"width {n}"], of[f"released {n}"]
        ratio = width / np.where(released > 0, released, np.nan)  # A small pool is all labelled.
        rows += [
            (f"Width after {n:,} labels", 100 * width, ".1f"),
            ("That over the first release's", ratio, ".2f"),
            ("Bugs that the audits cost by then", of[f"cost {n}"], ".1%"),
        ]
    rows += [
        ("Labels in a sign-off sample", of["sample"], ",.0f"),
        ("Width after it", 100 * of["signed width"], ".1f"),
        ("Held until then", of["signed held"], ".1%"),
        ("Error of the bugs in the next 100 labels", of["forecast error"], ".1f"),
        ("Their range held", of["forecast held"], ".0%"),
    ]
    for name in ("precision", "recall"):
        rows += [
            (f"Error of a class's {name}", 100 * of[f"{name} error"], ".1f"),
            ("Its width", 100 * of[f"{name} width"], ".0f"),
            ("It held", of[f"{name} held"], ".1%"),
        ]
    return rows


def hard_case_table(half: str) -> Tables:
    rows = []
    for name, case in hard_cases.CASES.items():
        held, width = hard_cases.measure(*case, HARD_RUNS)
        rows.append([name, f"{held:.1%}", f"{100 * width:.1f}"])
    return Tables(table(["Pool", "Held at every look", "Last width"], rows))


PARTS = {"accuracy": subject_table, "hard-cases": hard_case_table}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--half", choices=HALVES, default="pool", help="tune on validation")
    options = parser.parse_args()
    for part in options.parts:
        tables = PARTS[part](options.half)
        print(tables, end="\n\n", flush=True)
        if options.half == "pool":
            publish(part, tables)


if __name__ == "__main__":
    main()
