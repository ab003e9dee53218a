"""The paper's Figures 5 and 6: RAUC-100 on Mix, by training size and XGBoost's settings."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.common.data import SUBJECTS
from benchmarks.common.page import Tables
from benchmarks.common.tables import compared, mean_of, spread, table
from benchmarks.ranking import plots
from benchmarks.ranking.plan import Plan
from benchmarks.ranking.runs import trained
from prioritization.ranking.baselines import TreeSettings
from prioritization.ranking.methods import METHODS

_SIZES = (500, 1000, 1500, 2000)
_SETTINGS: dict[str, tuple[Any, ...]] = {
    "max_depth": (3, 5, 7, 9),
    "colsample_bytree": (0.1, 0.3, 0.5, 0.9),
    "learning_rate": (0.01, 0.05, 0.1, 0.5),
}


def sensitivity(plan: Plan, images: Path) -> Tables:
    parts = [_training_size(plan, images)]
    if "actgraph" in plan.methods:
        parts.append(_tree_settings(plan))
    return Tables(details="\n\n".join(parts))


def _training_size(plan: Plan, images: Path) -> str:
    panels = {
        SUBJECTS[subject].title: {
            name: [trained(plan, name, subject, "mix", size=size)["100"] for size in _SIZES]
            for name in plan.methods
        }
        for subject in plan.paper_subjects
    }
    columns = [
        compared(
            [mean_of(panel[name][place] for panel in panels.values()) for name in plan.methods]
        )
        for place in range(len(_SIZES))
    ]
    titles = [METHODS[name].title for name in plan.methods]
    header = ["Mean RAUC-100", *(f"{size:,} examples" for size in _SIZES)]
    plot = plots.lines(
        images / "benchmark-training-size.png", panels, _SIZES, "Labelled examples", "RAUC-100"
    )
    return f"{table(header, zip(titles, *columns, strict=True))}\n\n{plot}"


def _tree_settings(plan: Plan) -> str:
    rows, usual = [], TreeSettings()
    for name, values in _SETTINGS.items():
        for value in values:
            changed = replace(usual, **{name: value})
            settings = None if changed == usual else changed
            runs = [
                trained(plan, "actgraph", subject, "mix", settings=settings)["100"]
                for subject in plan.paper_subjects
            ]
            title = f"`{name}` {value}" + ("" if settings else ", the paper's")
            rows.append([title, *map(spread, runs), spread(mean_of(runs))])
    subjects = [SUBJECTS[subject].title for subject in plan.paper_subjects]
    return table(["ActGraph's RAUC-100", *subjects, "Mean"], rows)
