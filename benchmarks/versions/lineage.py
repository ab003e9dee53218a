"""ResNet-20, the versions derived from it, and their signals on half of CIFAR-10's test images."""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.common.cache import cached
from benchmarks.common.data import load_half, model_digest, model_files
from benchmarks.common.fingerprints import fingerprint
from benchmarks.ranking.child import with_torch
from benchmarks.ranking.scoring import stage_source
from prioritization.compression.recipe import Recipe
from prioritization.ranking.methods import METHODS
from prioritization.signals.store import Signals

RECIPES = (Recipe(int8=True), *map(Recipe, (7, 12, 30, 50)))
# Every signal takes several times as long as the predictions alone.
RANKED_RECIPES = (Recipe(int8=True), Recipe(30))

_SUBJECT = "cifar10_resnet20"
_STAGES = METHODS["auto"].stages


@cache
def true_labels(half: str) -> np.ndarray:
    return load_half("cifar10", half)[1]


def predictions_of(recipe: Recipe | None, half: str) -> np.ndarray:
    stages = _STAGES if recipe in (None, *RANKED_RECIPES) else _STAGES[:1]
    return signals_of(recipe, half, stages)["predicted"]


@cache
def signals_of(recipe: Recipe | None, half: str, stages: tuple[str, ...] = _STAGES) -> Signals:
    """None stands for the parent."""
    images = load_half("cifar10", half)[0]
    making = fingerprint("prioritization.compression.files:_write_onnx") if recipe else ""
    key = (model_digest(_SUBJECT), str(recipe), making, list(map(stage_source, stages)), images)
    compute = partial(with_torch, _score, recipe, images, stages)
    return cached(f"versions/signals-{half}", key, compute)


def _score(recipe: Recipe | None, images: np.ndarray, stages: tuple[str, ...]) -> Signals:
    from prioritization.classifiers.loading import load_classifier
    from prioritization.classifiers.spec import Spec
    from prioritization.compression.files import compress
    from prioritization.signals.stages import run_stage

    path, spec_file = model_files(_SUBJECT)
    spec = Spec.parse(spec_file.read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        path = compress(path, Path(folder), recipe, spec).path if recipe else path
        classifier = load_classifier(path, spec)
    signals: Signals = {}
    for stage in stages:
        signals |= run_stage(stage, classifier, images, signals)
    return signals
