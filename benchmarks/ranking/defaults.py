"""`auto` against DeepGini on every subject, from no labels, and with one part left out."""

from pathlib import Path

import numpy as np

from benchmarks.common.page import Tables
from benchmarks.common.tables import table, titled
from benchmarks.ranking.catalogue import PHOTO_SUBJECTS, SUBJECTS, cell_title
from benchmarks.ranking.plan import Plan
from benchmarks.ranking.runs import BUDGET, EXPECTED_AFTER, Run, cold_run
from prioritization.ranking.auto.groups import GROUPS
from prioritization.ranking.auto.method import EXPLORING, OPTIONAL, SAFETY_NET

_Cell = tuple[str, str]

_NO_ENCODER = frozenset({"second_opinion"})
_SETTINGS = {"with the encoder": frozenset[str](), "without it": _NO_ENCODER}
_SURE = 0.9
_ABLATED = {
    "photographs": [(name, "original") for name in PHOTO_SUBJECTS],
    "natural errors": [("cifar10_resnet20", "original"), ("two_classes", "original")],
    "rotated and attacked": [
        ("mnist_one_sided", "rotate"),
        ("cifar100_vgg19", "jsma"),
        ("cifar100_vgg19", "cw"),
    ],
}
_PARTS = GROUPS | {SAFETY_NET: "Safety net", EXPLORING: "Exploring"}
_NOT_ABLATED = ("peers", "second_opinion")  # Each subject is ranked alone, and both ways.


def every_subject(plan: Plan, images: Path) -> Tables:
    summary, details = [], []
    for title, held_out in (("Used for tuning", False), ("Held out", True)):
        names = [name for name in plan.subjects if SUBJECTS[name].held_out == held_out]
        cells = [(name, scenario) for name in names for scenario in SUBJECTS[name].scenarios]
        if not cells:
            continue
        plain = [cold_run(plan, "deepgini", *cell) for cell in cells]
        autos = {
            setting: [cold_run(plan, "auto", *cell, without=without) for cell in cells]
            for setting, without in _SETTINGS.items()
        }
        for setting, runs in autos.items():
            summary.append([f"{title}, {setting}", *_mean_and_worst(cells, runs, plain)])
        rows = [_detail(*each) for each in zip(cells, plain, *autos.values(), strict=True)]
        header = ["RAUC-500", "Images", "Bugs", "Bugs expected", "DeepGini", "Auto", "No encoder"]
        details.append(titled(f"{title}, cell by cell", table(header, rows)))
    header = [
        "Subjects",
        "Mean lead over DeepGini",
        "Worst lead",
        f"Mean error of the bugs expected after {EXPECTED_AFTER} labels",
        "Worst error",
    ]
    return Tables(table(header, summary), "\n\n".join(details))


def _mean_and_worst(cells: list[_Cell], runs: list[Run], plain: list[Run]) -> list[str]:
    leads = np.array([run.rauc - other.rauc for run, other in zip(runs, plain, strict=True)])
    errors = np.array([run.expected / run.bugs.sum() - 1 for run in runs])
    least, furthest = leads.argmin(), np.abs(errors).argmax()
    return [
        f"{leads.mean():+.3f}",
        f"{leads[least]:+.3f} ({cell_title(*cells[least])})",
        f"{np.abs(errors).mean():.0%}",
        f"{errors[furthest]:+.0%} ({cell_title(*cells[furthest])})",
    ]


def _detail(cell: _Cell, plain: Run, auto: Run, alone: Run) -> list[str]:
    counts = (len(auto.bugs), auto.bugs.sum(), auto.expected)
    raucs = (f"{run.rauc:.3f}" for run in (plain, auto, alone))
    return [cell_title(*cell), *(f"{count:,.0f}" for count in counts), *raucs]


def photographs(plan: Plan, images: Path) -> Tables:
    names = [name for name in plan.subjects if name in PHOTO_SUBJECTS]
    if not names:
        return Tables(details=f"Not run: it takes one of {', '.join(PHOTO_SUBJECTS)}.")
    cells = [(name, "original") for name in names]
    rankers = {
        "DeepGini": [cold_run(plan, "deepgini", *cell) for cell in cells],
        "Auto, no encoder": [cold_run(plan, "auto", *cell, without=_NO_ENCODER) for cell in cells],
        "Auto, never retrained": [cold_run(plan, "auto", *cell, every=BUDGET) for cell in cells],
        "Auto": [cold_run(plan, "auto", *cell) for cell in cells],
    }
    rows = [
        [
            title,
            *(f"{run.found_in_e():.3f} ({run.found_in_e(_SURE):.2f})" for run in runs),
            f"{np.mean([run.found_in_e() for run in runs]):.3f}",
        ]
        for title, runs in rankers.items()
    ]
    titles = [
        f"{SUBJECTS[name].title}, {run.bugs.sum()} bugs"
        for name, run in zip(names, rankers["Auto"], strict=True)
    ]
    return Tables(table(["Ranker", *titles, "Mean"], rows))


def ablation(plan: Plan, images: Path) -> Tables:
    def figures(part: frozenset[str]) -> np.ndarray:
        return np.array(
            [
                np.mean([cold_run(plan, "auto", *cell, without=part | more).rauc for cell in cells])
                for more in _SETTINGS.values()
                for cells in _ABLATED.values()
            ]
        )

    whole = figures(frozenset())
    rows = [["Nothing", *(f"{each:.3f}" for each in whole)]]
    for part in (part for part in OPTIONAL if part not in _NOT_ABLATED):
        changes = figures(frozenset({part})) - whole
        rows.append([_PARTS[part], *(f"{each:+.3f}" for each in changes)])
    titles = [f"{kind}, {setting}".capitalize() for setting in _SETTINGS for kind in _ABLATED]
    return Tables(table(["Left out", *titles], rows))
