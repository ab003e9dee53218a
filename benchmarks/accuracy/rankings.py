"""Every ranking that the real loop makes of a subject's unaltered images, cached."""

from functools import cache
from typing import NamedTuple

import numpy as np

from benchmarks.common.cache import Arrays, cached
from benchmarks.ranking.catalogue import SUBJECTS
from benchmarks.ranking.datasets import labelled
from benchmarks.ranking.embeddings import with_embeddings
from benchmarks.ranking.runs import RETRAIN_EVERY, method_source
from benchmarks.ranking.scoring import with_stage
from prioritization.labels import UNLABELLED
from prioritization.loop import rank
from prioritization.ranking.auto.context import with_context
from prioritization.ranking.methods import METHODS
from prioritization.ranking.schedule import retrain_gap
from prioritization.signals.store import Signals

PICKS = 1000


class Rankings(NamedTuple):
    truth: np.ndarray
    predicted: np.ndarray
    runner_up: np.ndarray
    confidence: np.ndarray
    order: np.ndarray  # the picks of a queue without audits, and then its last ranking
    picks_before: np.ndarray  # each ranking has seen the labels of this many of those
    scores: np.ndarray  # (rankings, images)


@cache
def rankings(subject: str, half: str, *, encoder: bool = True) -> Rankings:
    images, truth = labelled(SUBJECTS[subject].dataset, half)
    signals: Signals = {}
    for stage in METHODS["auto"].stages:
        signals = with_stage(signals, stage, subject, half, images)
    if encoder:
        signals = with_embeddings(signals, images)
    key = (method_source("auto"), signals, truth, PICKS)
    made = cached(f"rankings/{subject}-{half}", key, lambda: _label(with_context(signals), truth))
    runner_up = signals["contenders"][:, 1]
    return Rankings(truth, signals["predicted"], runner_up, signals["confidence"], **made)


def _label(signals: Signals, truth: np.ndarray) -> Arrays:
    labels, served = np.full(len(truth), UNLABELLED), np.empty(0, np.int32)
    picks_before, scores = [], []
    while True:
        ranking = rank("auto", signals, labels)
        picks_before.append(len(served))
        scores.append(ranking.scores)
        waiting = ranking.order[labels[ranking.order] == UNLABELLED]
        gap = retrain_gap("auto", len(served), RETRAIN_EVERY)
        if len(served) + gap >= min(PICKS, len(truth)):
            break
        served = np.append(served, waiting[:gap])
        labels[served] = truth[served]
    order = np.append(served, waiting)
    return {"order": order, "picks_before": np.array(picks_before), "scores": np.stack(scores)}
