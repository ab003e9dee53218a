"""Every method in the loop as the app runs it, from no labels, on the paper's subjects."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common.page import Tables
from benchmarks.common.tables import compared, mean_of, table
from benchmarks.ranking import plots
from benchmarks.ranking.catalogue import cell_title
from benchmarks.ranking.plan import Plan
from benchmarks.ranking.runs import BUDGET, Run, cold_run
from prioritization.ranking.methods import METHODS
from prioritization.scenarios import SCENARIOS

STRESSED = ("rotate", "jsma", "cw", "mix")


def cold_start(plan: Plan, images: Path) -> Tables:
    subjects = plan.paper_subjects
    runs = {
        (name, *cell): [cold_run(plan, name, *cell, seed) for seed in range(plan.seeds)]
        for name, cell in product(plan.methods, product(subjects, SCENARIOS))
    }

    def row(title: str, subjects: Sequence[str], scenarios: Sequence[str]) -> list[str]:
        cells = list(product(subjects, scenarios))
        means = [mean_of(_raucs(runs[name, *cell]) for cell in cells) for name in plan.methods]
        return [title, *compared(means)]

    overall = [
        row("**Mean, natural errors**", subjects, ["original"]),
        row("**Mean, the other four**", subjects, STRESSED),
    ]
    by_cell = [row(cell_title(*cell), cell[:1], cell[1:]) for cell in product(subjects, SCENARIOS)]
    panels = {
        scenario.title: {
            name: mean_of(_found(runs[name, each, scenario.name]) for each in subjects)
            for name in plan.methods
        }
        for scenario in SCENARIOS.values()
    }
    spent = range(1, BUDGET + 1)
    plot = plots.lines(images / "benchmark-cold-start.png", panels, spent, "Labels", "Bugs found")
    header = ["RAUC-500", *(METHODS[name].title for name in plan.methods)]
    return Tables(f"{table(header, overall)}\n\n{plot}", table(header, by_cell))


def _raucs(runs: list[Run]) -> np.ndarray:
    return np.array([run.rauc for run in runs])


def _found(runs: list[Run]) -> np.ndarray:
    """By label, then by seed."""
    return np.column_stack([run.bugs[run.served].cumsum() for run in runs])
