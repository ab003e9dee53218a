"""Runs the check with each preset in force in turn, with a faultless simulated annotator."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.preprocessing.pools import FULL_SAMPLE, NATURAL, Pool, pools_of
from benchmarks.preprocessing.subjects import Runs
from prioritization.classifiers.clues import weight_of_sample
from prioritization.classifiers.evidence import Evidence
from prioritization.classifiers.presets import CURRENT
from prioritization.classifiers.verdicts import State, Verdict, judge
from prioritization.labels import UNLABELLED

_RANKED_LABELS = (22, 100)


class Case(NamedTuple):
    """One pool with one normalisation in force. Accuracies are NaN where nothing was applied."""

    has_encoder: bool
    is_right: bool
    accuracy: float
    right_accuracy: float
    best_preset: float
    warns: bool  # with no labels
    labels_asked: int  # until it asked for no more
    applied: float  # after those labels
    applied_on_ranked: float  # from a queue's labels alone: the worse of two runs


def cases_of(runs: Runs, kind: str, count: int) -> Iterator[Case]:
    for pool in pools_of(runs, kind, count):
        for has_encoder in (False, True):
            evidence = _unlabelled(pool, kind, has_encoder)
            presets = range(0 if runs.is_preset else 1, len(evidence.names))
            for in_force in range(len(evidence.names)):
                order = [in_force, *(each for each in presets if each != in_force)]
                yield _case(pool, evidence, order, has_encoder)


def _unlabelled(pool: Pool, kind: str, has_encoder: bool) -> Evidence:
    size = len(pool.labels)
    evidence = Evidence.of(
        pool.trial,
        None,
        np.full(size, UNLABELLED),
        np.zeros(size, bool),
        class_count=pool.class_count,
        neighbours=pool.neighbours if has_encoder else None,
    )
    if kind == NATURAL:
        return evidence
    # These samples are small only because the cache is. That must not hide a false warning.
    full = weight_of_sample(FULL_SAMPLE) / weight_of_sample(size)
    return replace(evidence, scores=evidence.scores * full)


def _case(pool: Pool, every: Evidence, order: list[int], has_encoder: bool) -> Case:
    names = [CURRENT, *map(str, order[1:])]
    evidence = replace(
        every, names=names, predictions=every.predictions[order], scores=every.scores[order]
    )

    def applied(verdict: Verdict) -> float:
        return pool.accuracies[int(verdict.recommended)] if verdict.recommended else np.nan

    def with_labels(rows: list[int] | np.ndarray, *, are_fair: bool) -> Verdict:
        is_given = np.isin(np.arange(len(pool.labels)), rows)
        labels = np.where(is_given, pool.labels, UNLABELLED)
        return judge(replace(evidence, labels=labels, is_fair=is_given & are_fair))

    first = last = judge(evidence)
    asked: list[int] = []
    while last.deciding:
        asked += last.deciding
        last = with_labels(asked, are_fair=True)
    # As a very good queue would serve them: the mistakes first, and then the close calls.
    served = np.lexsort([pool.margins[order[0]], evidence.predictions[0] == pool.labels])
    on_ranked = [applied(with_labels(served[:each], are_fair=False)) for each in _RANKED_LABELS]
    return Case(
        has_encoder=has_encoder,
        is_right=order[0] == 0,
        accuracy=pool.accuracies[order[0]],
        right_accuracy=pool.accuracies[0],
        best_preset=pool.accuracies[order[1:]].max(),
        warns=_warns(first),
        labels_asked=len(asked),
        applied=applied(last),
        applied_on_ranked=np.fmin.reduce(on_ranked),
    )


def _warns(verdict: Verdict) -> bool:
    has_collapsed = verdict.collapse is not None and not verdict.pool_may_be_one_class
    return verdict.state == State.WRONG or has_collapsed
