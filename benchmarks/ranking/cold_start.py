"""The loop as the app runs it, from no labels, and `auto` with one group of signals left out."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common.data import SUBJECTS
from benchmarks.common.tables import cell_title, compared, mean_of, spread, table
from benchmarks.ranking import plots
from benchmarks.ranking.plan import PAPER_SCENARIOS, Plan
from benchmarks.ranking.runs import BUDGET, cold, trained
from prioritization.auto.groups import GROUPS
from prioritization.methods import METHODS
from prioritization.scenarios import SCENARIOS

STRESSED = ("rotate", "jsma", "cw", "mix")
# Each subject is ranked alone, and the second opinion has a part of its own.
_NOT_ABLATED = ("peers", "second_opinion")


def mean_cold(
    plan: Plan, method: str, subjects: Sequence[str], scenarios: Sequence[str], **options: Any
) -> np.ndarray:
    """RAUC-500 by seed."""
    cells = product(subjects, scenarios)
    return mean_of(cold(plan, method, *cell, **options)["500"] for cell in cells)


def photo_subjects(plan: Plan) -> list[str]:
    return [subject for subject in plan.subjects if SUBJECTS[subject].dataset != "mnist"]


def cold_start(plan: Plan, images: Path) -> str:
    columns: list[tuple[str, str, dict[str, int]]] = []
    for name in plan.methods:
        columns.append((METHODS[name].title, name, {}))
        if name == "auto":
            columns.append(("Auto, never retrained", name, {"every": BUDGET}))

    def row(title: str, subjects: Sequence[str], scenarios: Sequence[str]) -> list[str]:
        means = [mean_cold(plan, name, subjects, scenarios, **more) for _, name, more in columns]
        return [title, *compared(means)]

    rows = [
        row("**Mean, natural errors**", plan.subjects, ["original"]),
        row("**Mean, the other four**", plan.subjects, STRESSED),
    ]
    for subject, scenario in product(plan.subjects, SCENARIOS):
        rows.append(row(cell_title(subject, scenario), [subject], [scenario]))
    panels = {
        scenario.title: {
            name: mean_of(
                cold(plan, name, each, scenario.name)["found"] for each in plan.subjects
            ).T
            for name in plan.methods
        }
        for scenario in SCENARIOS.values()
    }
    spent = range(1, BUDGET + 1)
    plot = plots.lines(images / "benchmark-cold-start.png", panels, spent, "Labels", "Bugs found")
    return f"{table(['RAUC-500', *(title for title, _, _ in columns)], rows)}\n\n{plot}"


def second_opinion(plan: Plan, images: Path) -> str:
    def row(title: str, subjects: list[str]) -> list[str]:
        means = [
            mean_cold(plan, "deepgini", subjects, ["original"]),
            mean_cold(plan, "auto", subjects, ["original"]),
            mean_cold(plan, "auto", subjects, ["original"], second_opinion=True, every=BUDGET),
            mean_cold(plan, "auto", subjects, ["original"], second_opinion=True),
        ]
        return [title, *compared(means)]

    subjects = photo_subjects(plan)
    if not subjects:
        return "Not run: it takes a CIFAR subject."
    rows = [*(row(SUBJECTS[each].title, [each]) for each in subjects), row("**Mean**", subjects)]
    header = ["RAUC-500", "DeepGini", "Auto", "With it, never retrained", "With it"]
    return table(header, rows)


def ablation(plan: Plan, images: Path) -> str:
    def figures(without: frozenset[str]) -> list[np.ndarray]:
        cells = product(plan.subjects, PAPER_SCENARIOS)
        return [
            mean_of(trained(plan, "auto", *cell, without=without)["100"] for cell in cells),
            mean_cold(plan, "auto", plan.subjects, ["original"], without=without),
            mean_cold(plan, "auto", plan.subjects, ["mix"], without=without),
        ]

    whole = figures(frozenset())
    rows = [["Nothing", *map(spread, whole)]]
    for group, title in GROUPS.items():
        if group not in _NOT_ABLATED:
            pairs = zip(figures(frozenset({group})), whole, strict=True)
            rows.append([title, *(f"{spread(a)} ({(a - b).mean():+.3f})" for a, b in pairs)])
    measures = ["Table 3, RAUC-100", "Cold start, natural errors", "Cold start, Mix"]
    return table(["Left out", *measures], rows)
