"""The two protocols. Each cached result is the order in which the product's loop served a cell."""

from dataclasses import asdict
from functools import cache, partial

import numpy as np

from benchmarks.common.cache import Arrays, cached, digest
from benchmarks.common.data import SUBJECTS, data_folder
from benchmarks.common.fingerprints import fingerprint
from benchmarks.ranking.child import with_torch
from benchmarks.ranking.plan import Plan
from benchmarks.ranking.scoring import bank_signals
from benchmarks.ranking.subjects import bank, cell_rows, reference_rows
from prioritization import loop
from prioritization.baselines import TreeSettings, rank_baseline
from prioritization.labels import UNLABELLED, is_bug
from prioritization.methods import METHODS
from prioritization.metrics import rauc
from prioritization.ranking import Reference
from prioritization.signals.store import Signals, select

CUTS = {"100": 100, "500": 500, "1000": 1000, "all": None}
REFERENCE_SIZE = 2000
BUDGET, RETRAIN_EVERY = 500, 50

_BASELINE_SIGNALS = ("predicted", "logits", "actgraph", "hidden", "mutants")


def trained(
    plan: Plan,
    method: str,
    subject: str,
    scenario: str,
    *,
    train_on: str | None = None,
    size: int = REFERENCE_SIZE,
    settings: TreeSettings | None = None,
    without: frozenset[str] = frozenset(),
) -> dict[str, np.ndarray]:
    """The paper's protocol: one ranking, after a reference set. RAUC by cut, then by seed."""

    def bugs_in_order(seed: int) -> np.ndarray:
        rows = cell_rows(subject, plan.half, scenario, seed)
        known = _known_rows(plan, method, subject, train_on or scenario, size, seed)

        def compute() -> Arrays:
            signals, _ = _pool(plan, method, subject, plan.half, rows)
            labels, reference = np.full(len(rows), UNLABELLED), None
            if known is not None:
                reference = _pool(plan, method, subject, plan.other_half, known)
            if settings:  # The loop always uses the paper's.
                ranking = rank_baseline(
                    method, signals, labels, reference=reference, seed=seed, settings=settings
                )
            else:
                ranking = loop.rank(
                    method, signals, labels, reference=reference, seed=seed, without=without
                )
            return {"order": ranking.order}

        learnt = None if known is None else (_inputs(plan, method, subject, plan.other_half), known)
        options = (seed, settings and asdict(settings), sorted(without))
        key = (_ranker(plan, method, subject), rows, learnt, options)
        order = cached(f"trained/{subject}-{method}", key, compute)["order"]
        return _bugs(subject, plan.half)[rows][order]

    runs = [bugs_in_order(seed) for seed in range(plan.seeds)]
    return {name: np.array([rauc(run, cut) for run in runs]) for name, cut in CUTS.items()}


def cold(
    plan: Plan,
    method: str,
    subject: str,
    scenario: str,
    *,
    every: int = RETRAIN_EVERY,
    without: frozenset[str] = frozenset(),
    second_opinion: bool = False,
) -> dict[str, np.ndarray]:
    """From no labels. By seed: RAUC-"500", and the bugs "found" after each label."""
    extra = {"embedding": _embeddings(subject, plan.half)} if second_opinion else {}

    def run(seed: int) -> tuple[float, np.ndarray]:
        rows = cell_rows(subject, plan.half, scenario, seed)

        def compute() -> Arrays:
            signals, truth = _pool(plan, method, subject, plan.half, rows, select(extra, rows))
            served = loop.simulate(
                method, signals, truth, budget=BUDGET, every=every, seed=seed, without=without
            )
            return {"served": served}

        key = (_ranker(plan, method, subject), rows, extra, seed, BUDGET, every, sorted(without))
        served = cached(f"cold/{subject}-{method}", key, compute)["served"]
        bugs = _bugs(subject, plan.half)[rows]
        return rauc(bugs[served], BUDGET, total_bugs=int(bugs.sum())), bugs[served].cumsum()

    raucs, found = zip(*map(run, range(plan.seeds)), strict=True)
    return {"500": np.array(raucs), "found": np.array(found)}


def context(signals: Signals) -> Signals:
    from prioritization.auto.context import pool_context

    return pool_context(signals)


def method_source(method: str) -> str:
    if method != "auto":
        return fingerprint("prioritization.baselines.methods:rank_baseline", entry=method)
    return fingerprint(
        "prioritization.loop:simulate", f"{__name__}:context", skip=("prioritization.baselines",)
    )


def _known_rows(
    plan: Plan, method: str, subject: str, scenario: str, size: int, seed: int
) -> np.ndarray | None:
    other = bank(subject, plan.other_half)
    if method == "dsa":  # Its own paper gives it the training set; this is the nearest thing.
        return np.flatnonzero(other.kind == "clean")
    return reference_rows(other, scenario, size, seed) if METHODS[method].learns else None


def _pool(
    plan: Plan, method: str, subject: str, half: str, rows: np.ndarray, extra: Signals | None = None
) -> Reference:
    signals = select(_signals(plan, method, subject, half), rows) | (extra or {})
    if method == "auto":  # Cached, as the ablation ranks each cell many times.
        key = (fingerprint(f"{__name__}:context"), signals)
        signals |= cached(f"context/{subject}", key, partial(context, signals))
    return signals, bank(subject, half).labels[rows]


def _signals(plan: Plan, method: str, subject: str, half: str) -> Signals:
    return bank_signals(subject, half, METHODS[method].stages, plan.mutants)


@cache
def _bugs(subject: str, half: str) -> np.ndarray:
    predicted = bank_signals(subject, half, ["forward"])["predicted"]
    return is_bug(bank(subject, half).labels, predicted)


@cache
def _embeddings(subject: str, half: str) -> np.ndarray:
    return with_torch(_embed, SUBJECTS[subject].dataset, half)


def _embed(dataset: str, half: str) -> np.ndarray:
    from benchmarks.ranking.embeddings import embeddings

    return embeddings(dataset, half, data_folder())


@cache
def _inputs(plan: Plan, method: str, subject: str, half: str) -> str:
    """By value, so that results outlive an edit that leaves a stage's signals the same."""
    signals = _signals(plan, method, subject, half)
    if method != "auto":
        signals = {name: signals[name] for name in _BASELINE_SIGNALS if name in signals}
    return digest(signals, bank(subject, half).labels)


@cache
def _ranker(plan: Plan, method: str, subject: str) -> str:
    """A hash of a method's code and of the ranked half's signals."""
    parts: list[object] = [method, method_source(method), _inputs(plan, method, subject, plan.half)]
    if method != "auto":
        # The loop's own source changes with `auto`. What it does with a small pool stands for it.
        rows = cell_rows(subject, plan.half, "mix", 0)
        pool, known = (_pool(plan, method, subject, plan.half, rows[n:300:2]) for n in (0, 1))
        parts.append(loop.simulate(method, *pool, budget=150, every=100, reference=known))
    return digest(parts)
