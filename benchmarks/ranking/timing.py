"""The paper's Table 5. Each time comes with a bare pass of its own."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from benchmarks.common.cache import Arrays, cached
from benchmarks.common.fingerprints import fingerprint
from benchmarks.common.page import Tables
from benchmarks.common.tables import table
from benchmarks.ranking.catalogue import SUBJECTS, classifier, model_digest
from benchmarks.ranking.child import with_torch
from benchmarks.ranking.datasets import Images
from benchmarks.ranking.plan import Plan
from benchmarks.ranking.published import published
from benchmarks.ranking.runs import REFERENCE_SIZE, method_source
from benchmarks.ranking.scoring import Mutants, bank_signals, score, stage_source
from benchmarks.ranking.subjects import bank, reference_rows
from prioritization import loop
from prioritization.labels import UNLABELLED
from prioritization.ranking.methods import METHODS
from prioritization.ranking.result import Reference
from prioritization.signals.store import Signals, select

_TABLE_IMAGES, _SCORED_IMAGES = 10_000, 500

_HOW_TIMED = (
    "Seconds to score and rank with ONNX Runtime, training included, and the same in bare forward "
    "passes. Scoring is timed on 500 images and scaled. `auto` runs without the encoder. The "
    "paper's times, in brackets, are from a Tesla V100."
)
_Result = TypeVar("_Result")


def table5(plan: Plan, images: Path) -> Tables:
    def entry(method: str, subject: str) -> str:
        times = _timing(plan, method, subject)
        paper = published(5, "seconds", method, [(subject, "")])
        text = f"{times['method']:,.1f} s, {times['method'] / times['bare']:.1f}x"
        return text if paper is None else f"{text} ({paper:,.1f} s)"

    rows = [
        [METHODS[name].title, *(entry(name, subject) for subject in plan.paper_subjects)]
        for name in plan.methods
    ]
    header = ["10,000 images", *(SUBJECTS[each].title for each in plan.paper_subjects)]
    return Tables(details=f"{_HOW_TIMED}\n\n{table(header, rows)}")


def _timing(plan: Plan, method: str, subject: str) -> Arrays:
    stages = METHODS[method].stages
    own = fingerprint(f"{__name__}:_prioritising", skip=("prioritization",))
    code = (own, method_source(method), [stage_source(stage) for stage in stages])
    key = (code, machine(), model_digest(subject), plan.half, "mutants" in stages and plan.mutants)
    compute = partial(_prioritising, plan, method, subject)
    return cached(f"times/{subject}-{method}", key, compute, again=plan.retime)


def machine() -> tuple[int | None, str | None]:
    return os.cpu_count(), os.environ.get("OMP_NUM_THREADS")


def _prioritising(plan: Plan, method: str, subject: str) -> Arrays:
    """Scoring is timed on a part and scaled. Training and ranking are timed in full."""
    stages, images = METHODS[method].stages, bank(subject, plan.half).images[:_SCORED_IMAGES]
    bare, scoring = with_torch(time_stages, subject, stages, images, plan.mutants)
    signals, _ = _grown(plan, method, subject, _TABLE_IMAGES)
    reference = None
    if METHODS[method].learns:
        other = bank(subject, plan.other_half)
        rows = reference_rows(other, "mix", REFERENCE_SIZE, 0)
        known = select(bank_signals(subject, plan.other_half, stages, plan.mutants), rows)
        reference = known, other.labels[rows]
    labels = np.full(_TABLE_IMAGES, UNLABELLED)
    ranking, _ = timed(partial(loop.rank, method, signals, labels, reference=reference))
    scale = _TABLE_IMAGES / len(images)
    return {"method": np.array(scale * scoring + ranking), "bare": np.array(scale * bare)}


def _grown(plan: Plan, method: str, subject: str, count: int) -> Reference:
    """A pool of any size, from the bank's signals. Noise keeps the repeats from being equal."""
    signals = bank_signals(subject, plan.half, METHODS[method].stages, plan.mutants)
    rows, rng = np.arange(count) % len(signals["predicted"]), np.random.default_rng(0)
    grown = select(signals, rows)
    for name, values in grown.items():
        if values.dtype.kind == "f" and name not in ("logits", "confidence"):
            values *= 1 + 0.1 * rng.standard_normal(values.shape, np.float32)
    return grown, bank(subject, plan.half).labels[rows]


def time_stages(
    subject: str, stages: tuple[str, ...], images: Images, mutants: Mutants
) -> tuple[float, float]:
    """Seconds for the bare pass, and for the stages."""
    model = classifier(subject)

    def bare(part: Images) -> np.ndarray:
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
    before, _ = timed(bare, images[: len(images) // 2])
    seconds, _ = timed(staged)
    after, _ = timed(bare, images[len(images) // 2 :])
    return before + after, seconds


def timed(function: Callable[..., _Result], *arguments: Any) -> tuple[float, _Result]:
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result
