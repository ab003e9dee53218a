"""The two protocols. Each cached result is the order in which the product's loop served a cell."""

from dataclasses import asdict
from functools import cache
from typing import NamedTuple

import numpy as np

from benchmarks.common.cache import Arrays, cached, digest
from benchmarks.common.fingerprints import fingerprint
from benchmarks.ranking.catalogue import SUBJECTS
from benchmarks.ranking.embeddings import with_embeddings
from benchmarks.ranking.plan import Plan
from benchmarks.ranking.scoring import bank_signals
from benchmarks.ranking.subjects import bank, cell_rows, reference_rows
from prioritization import loop
from prioritization.labels import UNLABELLED, is_bug
from prioritization.metrics import rauc
from prioritization.ranking.auto.context import with_context
from prioritization.ranking.baselines import TreeSettings, rank_baseline
from prioritization.ranking.methods import METHODS
from prioritization.ranking.result import Reference
from prioritization.signals.store import Signals, select

CUTS = {"100": 100, "500": 500, "1000": 1000, "all": None}
REFERENCE_SIZE = 2000
BUDGET, RETRAIN_EVERY, EXPECTED_AFTER = 500, 50, 200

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
                ranking = loop.rank(method, signals, labels, reference=reference, seed=seed)
            return {"order": ranking.order}

        learnt = None if known is None else (_inputs(plan, method, subject, plan.other_half), known)
        options = (seed, settings and asdict(settings))
        key = (_ranker(plan, method, subject), rows, learnt, options)
        order = cached(f"trained/{subject}-{method}", key, compute)["order"]
        return _bugs(subject, plan.half)[rows][order]

    runs = [bugs_in_order(seed) for seed in range(plan.seeds)]
    return {name: np.array([rauc(run, cut) for run in runs]) for name, cut in CUTS.items()}


class Run(NamedTuple):
    """One cold start."""

    served: np.ndarray  # the cell's rows, in order
    bugs: np.ndarray  # a mask of the cell, by the true labels
    confidence: np.ndarray
    expected: float  # the cell's bugs as `auto` put them after EXPECTED_AFTER labels, or NaN

    @property
    def rauc(self) -> float:
        return rauc(self.bugs[self.served], BUDGET, total_bugs=int(self.bugs.sum()))

    def found_in_e(self, above: float = 0) -> float:
        """Of the bugs above this confidence, the share in as many labels as there are bugs."""
        wanted = self.bugs & (self.confidence > above)
        return float(wanted[self.served[: self.bugs.sum()]].sum() / wanted.sum())


def cold_run(
    plan: Plan,
    method: str,
    subject: str,
    scenario: str,
    seed: int = 0,
    *,
    every: int = RETRAIN_EVERY,
    without: frozenset[str] = frozenset(),
) -> Run:
    rows = cell_rows(subject, plan.half, scenario, seed)
    wrong_answers = SUBJECTS[subject].wrong_answers

    def compute() -> Arrays:
        signals, truth = _pool(plan, method, subject, plan.half, rows)
        answers = _with_slips(truth, wrong_answers, seed)
        served = loop.simulate(
            method, signals, answers, budget=BUDGET, every=every, seed=seed, without=without
        )
        expected = np.nan
        if method == "auto":
            labels = np.full(len(rows), UNLABELLED)
            labels[served[:EXPECTED_AFTER]] = answers[served[:EXPECTED_AFTER]]
            ranking = loop.rank(method, signals, labels, seed=seed, without=without)
            expected = ranking.expected_bugs()
        return {"served": served, "expected": np.array(expected)}

    options = (seed, BUDGET, every, sorted(without), wrong_answers)
    found = cached(
        f"cold/{subject}-{method}", (_ranker(plan, method, subject), rows, options), compute
    )
    confidence = bank_signals(subject, plan.half, ["forward"])["confidence"][rows]
    bugs = _bugs(subject, plan.half)[rows]
    return Run(found["served"], bugs, confidence, float(found["expected"]))


def _with_slips(truth: np.ndarray, share: float, seed: int) -> np.ndarray:
    rng, classes = np.random.default_rng(seed), truth.max() + 1
    others = (truth + rng.integers(1, classes, len(truth))) % classes
    return np.where(rng.random(len(truth)) < share, others, truth)


def method_source(method: str) -> str:
    if method != "auto":
        return fingerprint("prioritization.ranking.baselines.methods:rank_baseline", entry=method)
    return fingerprint(
        "prioritization.loop:simulate",
        "prioritization.signals.encoder_options:most_useful_first",
        "prioritization.signals.encoder_options:DEFAULT_CPU_IMAGES",
        skip=("prioritization.ranking.baselines",),
    )


def _known_rows(
    plan: Plan, method: str, subject: str, scenario: str, size: int, seed: int
) -> np.ndarray | None:
    other = bank(subject, plan.other_half)
    if method == "dsa":  # Its own paper gives it the training set; this is the nearest thing.
        return np.flatnonzero(other.kind == "clean")
    return reference_rows(other, scenario, size, seed) if METHODS[method].learns else None


def _pool(plan: Plan, method: str, subject: str, half: str, rows: np.ndarray) -> Reference:
    signals, whole = select(_signals(plan, method, subject, half), rows), bank(subject, half)
    if method == "auto":
        signals = with_context(with_embeddings(signals, whole.images[rows]))
    return signals, whole.labels[rows]


def _signals(plan: Plan, method: str, subject: str, half: str) -> Signals:
    return bank_signals(subject, half, METHODS[method].stages, plan.mutants)


@cache
def _bugs(subject: str, half: str) -> np.ndarray:
    predicted = bank_signals(subject, half, ["forward"])["predicted"]
    return is_bug(bank(subject, half).labels, predicted)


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
    if METHODS[method].learns and method != "auto":
        # The loop's own source changes with `auto`. What it does with a small pool stands for it.
        rows = cell_rows(subject, plan.half, "mix", 0)
        pool, known = (_pool(plan, method, subject, plan.half, rows[n:300:2]) for n in (0, 1))
        parts.append(loop.simulate(method, *pool, budget=150, every=100, reference=known))
    return digest(parts)
