"""ResNet-20's natural errors on half of CIFAR-10's test images, as `auto` ranks them."""

from functools import cache, partial

import numpy as np

from benchmarks.accuracy.queues import Pool
from benchmarks.common.cache import cached
from benchmarks.common.data import load_half, model_digest
from benchmarks.ranking.child import with_torch
from benchmarks.ranking.scoring import FEW_MUTANTS, score, stage_source
from prioritization.labels import UNLABELLED, is_bug
from prioritization.loop import rank, simulate
from prioritization.ranking.auto.context import with_context
from prioritization.ranking.methods import METHODS
from prioritization.signals.store import Signals

_SUBJECT = "cifar10_resnet20"


@cache
def resnet_pool(half: str, labelled: int) -> Pool:
    """The first `labelled` picks of the real loop, and then the rest as it ranks them."""
    signals, truth = _scored(half)
    served = simulate("auto", signals, truth, budget=labelled)
    labels = np.full(len(truth), UNLABELLED)
    labels[served] = truth[served]
    order = rank("auto", signals, labels).order
    order = np.append(served, order[labels[order] == UNLABELLED])
    return Pool.of(is_bug(truth, signals["predicted"])[order])


@cache
def _scored(half: str) -> tuple[Signals, np.ndarray]:
    images, truth = load_half("cifar10", half)
    signals: Signals = {}
    for stage in METHODS["auto"].stages:
        key = (stage_source(stage), model_digest(_SUBJECT), images, signals)
        compute = partial(with_torch, score, _SUBJECT, stage, images, signals, FEW_MUTANTS)
        signals = signals | cached(f"signals/{_SUBJECT}-{half}-clean-{stage}", key, compute)
    return with_context(signals), truth
