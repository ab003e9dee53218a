"""`auto`'s targets beside what was measured, and the cells that it wins and loses."""

from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common.tables import cell_title, mean_of, spread, table
from benchmarks.ranking.cold_start import STRESSED, mean_cold, photo_subjects
from benchmarks.ranking.paper import same_kind
from benchmarks.ranking.plan import Plan
from benchmarks.ranking.runs import BUDGET, cold
from benchmarks.ranking.timing import COST_SUBJECT, cost_ratios
from prioritization.methods import METHODS
from prioritization.scenarios import SCENARIOS

MISSED = "**missed**"

# By subject and scenario, then by method: RAUC for each seed.
_Cells = Mapping[tuple[str, str], Mapping[str, np.ndarray]]


class _Target(NamedTuple):
    setting: str
    wanted: str
    measured: str = "not run"
    met: bool | None = None


def targets(plan: Plan, images: Path) -> str:
    verdicts = {True: "met", False: MISSED, None: "unknown"}
    found = [*_paper_targets(plan), *_cold_targets(plan), *_cost_targets(plan)]
    rows = [[*target[:3], verdicts[target.met]] for target in found]
    parts = [table(["Setting", "Target", "Measured", "Verdict"], rows)]
    if len(plan.methods) > 1:
        results = same_kind(plan)
        paper = {
            cell: {name: results[name][cell]["100"] for name in results} for cell in results["auto"]
        }
        start = {
            cell: {name: cold(plan, name, *cell)["500"] for name in plan.methods}
            for cell in product(plan.subjects, SCENARIOS)
        }
        parts += [
            record("Paper's protocol, RAUC-100", paper),
            record("Cold start, RAUC-500", start),
        ]
    return "\n\n".join(parts)


def record(title: str, cells: _Cells) -> str:
    """Counts the cells against each one's best baseline, to three decimals, and lists the lost."""
    won, lost = 0, []
    for cell, by_method in cells.items():
        means = {name: round(float(by_seed.mean()), 3) for name, by_seed in by_method.items()}
        own = means.pop("auto")
        best = max(means, key=means.__getitem__)
        won += own > means[best]
        if own < means[best]:
            rival = f"{METHODS[best].title}, {spread(by_method[best])}"
            lost.append([cell_title(*cell), spread(by_method["auto"]), rival])
    tied = len(cells) - won - len(lost)
    text = (
        f"{title}: against each cell's best baseline, `auto` wins {won}, ties {tied} and loses "
        f"{len(lost)}."
    )
    return f"{text}\n\n{table(['Lost cell', 'Auto', 'Best baseline'], lost)}" if lost else text


def _at_least(setting: str, floor: float, by_seed: np.ndarray | None) -> _Target:
    target = _Target(setting, f"at least {floor}")
    if by_seed is None:
        return target
    return target._replace(measured=spread(by_seed), met=bool(by_seed.mean() >= floor))


def _paper_targets(plan: Plan) -> Iterator[_Target]:
    setting = "Paper's protocol, mean RAUC-100"
    means = {
        name: mean_of(each["100"] for each in cells.values())
        for name, cells in same_kind(plan).items()
    }
    own = means.pop("auto")
    yield _at_least(setting, 0.93, own)
    target = _Target(setting, "above every baseline")
    if set(plan.methods) == set(METHODS):
        best = max(means, key=lambda name: means[name].mean())
        measured = f"{own.mean():.3f}; the best is {METHODS[best].title}, {spread(means[best])}"
        target = target._replace(measured=measured, met=bool(own.mean() > means[best].mean()))
    yield target


def _cold_targets(plan: Plan) -> Iterator[_Target]:
    stressed = mean_cold(plan, "auto", plan.subjects, STRESSED)
    yield _at_least("Cold start, Rotate, JSMA, C&W and Mix, mean RAUC-500", 0.94, stressed)

    setting = "Cold start, natural errors, mean RAUC-500"
    natural = mean_cold(plan, "auto", plan.subjects, ["original"])
    frozen = mean_cold(plan, "auto", plan.subjects, ["original"], every=BUDGET)
    yield _at_least(setting, 0.74, natural)
    measured = f"{natural.mean():.4f} against {frozen.mean():.4f}"
    holds = bool(natural.mean() >= frozen.mean())
    yield _Target(setting, "no lower than with retraining off", measured, holds)

    attacked = mean_cold(plan, "auto", plan.subjects, ["cw"])
    yield _at_least("Cold start, C&W, mean RAUC-500", 0.93, attacked)
    digits = None
    if "mnist_lenet5" in plan.subjects:
        digits = mean_cold(plan, "auto", ["mnist_lenet5"], ["cw"])
    yield _at_least("Cold start, C&W on LeNet-5, RAUC-500", 0.97, digits)

    leads = {
        cell: (cold(plan, "auto", *cell)["500"] - cold(plan, "deepgini", *cell)["500"]).mean()
        for cell in product(plan.subjects, SCENARIOS)
    }
    worst = min(leads, key=leads.__getitem__)
    measured = f"{leads[worst]:+.3f} ({cell_title(*worst)})"
    holds = bool(leads[worst] >= -0.02)
    yield _Target("Cold start, the worst cell against DeepGini", "at least -0.02", measured, holds)

    helped = None
    if photos := photo_subjects(plan):
        helped = mean_cold(plan, "auto", photos, ["original"], second_opinion=True)
    setting = "Cold start, natural errors on CIFAR, second opinion on, mean RAUC-500"
    yield _at_least(setting, 0.89, helped)


def _cost_targets(plan: Plan) -> Iterator[_Target]:
    ratios = cost_ratios(plan) if COST_SUBJECT in plan.subjects else (None, None)
    settings = (
        ("Time of `auto` against ResNet-20's bare pass", 6),
        ("Retraining on 5,000 labels and ranking 100,000, against that pass", 0.1),
    )
    for (setting, most), ratio in zip(settings, ratios, strict=True):
        target = _Target(setting, f"at most {most}x")
        yield (
            target
            if ratio is None
            else target._replace(measured=f"{ratio:.3g}x", met=ratio <= most)
        )
