"""The paper's Table 5, and what `auto` costs. Each time comes with a bare pass of its own."""

import os
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from benchmarks.common.cache import Arrays, cached
from benchmarks.common.data import SUBJECTS, classifier, model_digest
from benchmarks.common.fingerprints import fingerprint
from benchmarks.common.tables import table
from benchmarks.ranking.child import with_torch
from benchmarks.ranking.plan import Plan
from benchmarks.ranking.published import published
from benchmarks.ranking.runs import REFERENCE_SIZE, context, method_source
from benchmarks.ranking.scoring import Mutants, bank_signals, score, stage_source
from benchmarks.ranking.subjects import bank, reference_rows
from prioritization import loop
from prioritization.labels import UNLABELLED
from prioritization.methods import METHODS
from prioritization.ranking import Reference
from prioritization.signals.store import Signals, select

COST_SUBJECT = "cifar10_resnet20"
_TABLE_IMAGES, _SCORED_IMAGES = 10_000, 500
_COST_IMAGES = 5000
_LARGE_POOL, _LABELS = 100_000, 5000

_Result = TypeVar("_Result")


def table5(plan: Plan, images: Path) -> str:
    def entry(method: str, subject: str) -> str:
        times = _timing(plan, method, subject, _prioritising)
        paper = published(5, "seconds", method, [(subject, "")])
        text = f"{times['method']:,.1f} s, {times['method'] / times['bare']:.1f}x"
        return text if paper is None else f"{text} ({paper:,.1f} s)"

    rows = [
        [METHODS[name].title, *(entry(name, subject) for subject in plan.subjects)]
        for name in plan.methods
    ]
    return table(["10,000 images", *(SUBJECTS[each].title for each in plan.subjects)], rows)


def cost_ratios(plan: Plan) -> tuple[float, float]:
    """Of the first ranking, and of a retrain."""
    first, again = (_timing(plan, "auto", COST_SUBJECT, each) for each in (_opening, _retraining))
    return float(first["method"] / first["bare"]), float(again["method"] / again["bare"])


def costs(plan: Plan, images: Path) -> str:
    rows = []
    for title, measure in (
        (f"Every stage, the context and the first ranking of {_COST_IMAGES:,} images", _opening),
        (f"Retraining on {_LABELS:,} labels and ranking {_LARGE_POOL:,} images", _retraining),
    ):
        times = _timing(plan, "auto", COST_SUBJECT, measure)
        ratio = times["method"] / times["bare"]
        rows.append([title, f"{times['method']:.1f} s", f"{times['bare']:.1f} s", f"{ratio:.3f}x"])
    return table(["ResNet-20", "Auto", "Bare pass", "Ratio"], rows)


@cache
def _timing(
    plan: Plan, method: str, subject: str, measure: Callable[[Plan, str, str], Arrays]
) -> Arrays:
    stages = METHODS[method].stages
    own = fingerprint(f"{__name__}:{measure.__name__}", skip=("prioritization",))
    code = (own, method_source(method), [stage_source(stage) for stage in stages])
    machine = (os.cpu_count(), os.environ.get("OMP_NUM_THREADS"))
    key = (code, machine, model_digest(subject), plan.half, "mutants" in stages and plan.mutants)
    compute = partial(measure, plan, method, subject)
    return cached(f"times/{subject}-{method}", key, compute, afresh=plan.retime)


def _prioritising(plan: Plan, method: str, subject: str) -> Arrays:
    """Scoring is timed on a part and scaled. Training and ranking are timed in full."""
    stages, images = METHODS[method].stages, bank(subject, plan.half).images[:_SCORED_IMAGES]
    bare, scoring, _ = with_torch(_time_stages, subject, stages, images, plan.mutants)
    signals, _ = _grown(plan, method, subject, _TABLE_IMAGES)
    reference = None
    if METHODS[method].learns:
        other = bank(subject, plan.other_half)
        rows = reference_rows(other, "mix", REFERENCE_SIZE, 0)
        known = select(bank_signals(subject, plan.other_half, stages, plan.mutants), rows)
        reference = (known | context(known) if method == "auto" else known), other.labels[rows]
    ranking, _ = _timed(_first_ranking, method, signals, reference)
    scale = _TABLE_IMAGES / len(images)
    return {"method": np.array(scale * scoring + ranking), "bare": np.array(scale * bare)}


def _opening(plan: Plan, method: str, subject: str) -> Arrays:
    stages, images = METHODS[method].stages, bank(subject, plan.half).images[:_COST_IMAGES]
    bare, scoring, signals = with_torch(_time_stages, subject, stages, images, plan.mutants)
    ranking, _ = _timed(_first_ranking, method, signals, None)
    return {"method": np.array(scoring + ranking), "bare": np.array(bare)}


def _retraining(plan: Plan, method: str, subject: str) -> Arrays:
    """The dearest case: there is a ranker in use to beat, and a learnt one scores the pool.

    The labels are drawn at random, since the top 5,000 of this pool are all bugs and teach nothing.
    """
    signals, truth = _grown(plan, method, subject, _LARGE_POOL)
    signals |= context(signals)
    labels = np.full(_LARGE_POOL, UNLABELLED)
    picks = np.random.default_rng(0).permutation(_LARGE_POOL)[:_LABELS]
    labels[picks[: _LABELS // 2]] = truth[picks[: _LABELS // 2]]
    current = loop.rank(method, signals, labels).ranker
    labels[picks] = truth[picks]
    seconds, ranking = _timed(partial(loop.rank, method, signals, labels, current=current))
    if not (current and ranking.ranker):
        raise RuntimeError("The prior won, so this retrain was not the dearest case.")
    images = bank(subject, plan.half).images[:_COST_IMAGES]
    bare, _, _ = with_torch(_time_stages, subject, (), images, plan.mutants)
    return {"method": np.array(seconds), "bare": np.array(bare * _LARGE_POOL / len(images))}


def _grown(plan: Plan, method: str, subject: str, count: int) -> Reference:
    """A pool of any size, from the bank's signals. Noise keeps the repeats from being equal."""
    signals = bank_signals(subject, plan.half, METHODS[method].stages, plan.mutants)
    rows, rng = np.arange(count) % len(signals["predicted"]), np.random.default_rng(0)
    grown = select(signals, rows)
    for name, values in grown.items():
        if values.dtype.kind == "f" and name not in ("logits", "confidence"):
            values *= 1 + 0.1 * rng.standard_normal(values.shape, np.float32)
    return grown, bank(subject, plan.half).labels[rows]


def _first_ranking(method: str, signals: Signals, reference: Reference | None) -> None:
    signals = signals | context(signals) if method == "auto" else signals
    loop.rank(method, signals, np.full(len(signals["predicted"]), UNLABELLED), reference=reference)


def _time_stages(
    subject: str, stages: tuple[str, ...], images: np.ndarray, mutants: Mutants
) -> tuple[float, float, Signals]:
    """Seconds for the bare pass, seconds for the stages, and their signals."""
    model = classifier(subject)

    def bare(part: np.ndarray) -> np.ndarray:
        return model.logits(model.preprocess(part)).cpu().numpy()

    def staged() -> Signals:
        signals: Signals = {}
        for stage in stages:
            signals |= score(subject, stage, images, signals, mutants)
        return signals

    # Both sessions allocate on their first batch.
    bare(images[: model.batch_size])
    score(subject, "forward", images[: model.batch_size], {}, mutants)
    # One half before and one after, in case the machine's load drifts.
    before, _ = _timed(bare, images[: len(images) // 2])
    seconds, signals = _timed(staged)
    after, _ = _timed(bare, images[len(images) // 2 :])
    return before + after, seconds, signals


def _timed(function: Callable[..., _Result], *arguments: Any) -> tuple[float, _Result]:
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result
