"""The signals of a bank, cached by stage and in pieces."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from benchmarks.common.cache import cached
from benchmarks.common.fingerprints import fingerprint
from benchmarks.ranking.catalogue import classifier, model_digest
from benchmarks.ranking.child import with_torch
from benchmarks.ranking.datasets import Images, for_models
from benchmarks.ranking.subjects import bank
from prioritization.signals.store import Signals, concatenate, select

_PIECE = 1000


class Mutants(NamedTuple):
    """PRIMA's counts for each rule. The defaults, nine passes in all, are what fits two cores."""

    input_mutants: int = 1
    model_mutants: int = 1


FEW_MUTANTS = Mutants()


def bank_signals(
    subject: str, half: str, stages: Sequence[str], mutants: Mutants = FEW_MUTANTS
) -> Signals:
    return _bank_signals(subject, half, tuple(stages), mutants)


@cache
def _bank_signals(subject: str, half: str, stages: tuple[str, ...], mutants: Mutants) -> Signals:
    if not stages:
        return {}
    earlier = _bank_signals(subject, half, stages[:-1], mutants)
    return with_stage(earlier, stages[-1], subject, half, bank(subject, half).images, mutants)


def with_stage(
    earlier: Signals,
    stage: str,
    subject: str,
    half: str,
    images: np.ndarray,
    mutants: Mutants = FEW_MUTANTS,
) -> Signals:
    pieces = []
    for start in range(0, len(images), _PIECE):
        rows = slice(start, start + _PIECE)
        given = select(earlier, rows)
        inputs = (given["predicted"], mutants) if stage == "mutants" else given
        key = (stage_source(stage), model_digest(subject), images[rows], inputs)
        compute = partial(
            with_torch, score, subject, stage, for_models(images[rows]), given, mutants
        )
        pieces.append(cached(f"signals/{subject}-{half}-{stage}", key, compute))
    return earlier | concatenate(pieces)


def score(subject: str, stage: str, images: Images, earlier: Signals, mutants: Mutants) -> Signals:
    from prioritization.signals.mutants import mutant_signals
    from prioritization.signals.stages import run_stage

    if stage == "mutants":
        return mutant_signals(classifier(subject), images, earlier, **mutants._asdict())
    return run_stage(stage, classifier(subject), images, earlier)


def stage_source(stage: str) -> str:
    if stage == "mutants":  # The slowest stage, so it leaves the back end to the forward stage.
        return fingerprint(
            "prioritization.signals.mutants:mutant_signals",
            "prioritization.classifiers.onnx_weights:with_edited_weights",
            skip=("prioritization.classifiers.protocol", "prioritization.classifiers.onnx_session"),
        )
    return fingerprint(
        "prioritization.signals.stages:run_stage",
        "prioritization.classifiers.onnx_backend:OnnxClassifier",
        entry=stage,
        skip=("prioritization.signals.mutants", "prioritization.classifiers.onnx_weights"),
    )
