"""The paper's Table 3 (train and test on one kind) and Table 4 (train on one kind, test on Mix)."""

from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common.page import Tables
from benchmarks.common.tables import compared, mean_of, table, titled
from benchmarks.ranking import plots
from benchmarks.ranking.catalogue import cell_title
from benchmarks.ranking.plan import PAPER_SCENARIOS, Plan
from benchmarks.ranking.published import published
from benchmarks.ranking.runs import CUTS, trained
from prioritization.ranking.methods import METHODS
from prioritization.scenarios import SCENARIOS

_Cell = tuple[str, str]
# By method, then by subject and scenario, then by cut: RAUC for each seed.
_Results = dict[str, dict[_Cell, dict[str, np.ndarray]]]


def same_kind(plan: Plan) -> _Results:
    cells = list(product(plan.paper_subjects, PAPER_SCENARIOS))
    return {name: {cell: trained(plan, name, *cell) for cell in cells} for name in plan.methods}


def table3(plan: Plan, images: Path) -> Tables:
    results = same_kind(plan)
    bars = {
        SCENARIOS[scenario].title: {
            name: mean_of(cells[subject, scenario]["100"] for subject in plan.paper_subjects)
            for name, cells in results.items()
        }
        for scenario in PAPER_SCENARIOS
    }
    plot = plots.bars(images / "benchmark-scenarios.png", bars, "Mean RAUC-100 by scenario")
    by_cell = [_by_cell(3, results, cut, f"RAUC-{cut.upper()}") for cut in CUTS]
    return Tables(_means(3, results, list(CUTS)), "\n\n".join([plot, *by_cell]))


def table4(plan: Plan, images: Path) -> Tables:
    cells = list(product(plan.paper_subjects, SCENARIOS))
    results = {
        name: {cell: trained(plan, name, cell[0], "mix", train_on=cell[1]) for cell in cells}
        for name in plan.methods
    }
    parts = [_means(4, results, ["100", "500"])]
    for cut in ("100", "500"):
        parts.append(titled(f"RAUC-{cut} by cell", _by_cell(4, results, cut, "Trained on")))
    return Tables(details="\n\n".join(parts))


def _means(number: int, results: _Results, cuts: list[str]) -> str:
    columns = [
        compared(
            [mean_of(each[cut] for each in cells.values()) for cells in results.values()],
            [published(number, cut, name, list(cells)) for name, cells in results.items()],
        )
        for cut in cuts
    ]
    titles = [METHODS[name].title for name in results]
    count = len(next(iter(results.values())))
    header = [f"Mean of {count} cells", *(f"RAUC-{cut.upper()}" for cut in cuts)]
    return table(header, zip(titles, *columns, strict=True))


def _by_cell(number: int, results: _Results, cut: str, corner: str) -> str:
    rows = [
        [
            cell_title(*cell),
            *compared(
                [cells[cell][cut] for cells in results.values()],
                [published(number, cut, name, [cell]) for name in results],
            ),
        ]
        for cell in next(iter(results.values()))
    ]
    return table([corner, *(METHODS[name].title for name in results)], rows)
