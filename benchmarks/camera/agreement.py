"""Whether scoring from reduced decodes predicts what full decodes do."""

from functools import partial

import numpy as np
import torch

from benchmarks.camera.photographs import photographs
from benchmarks.common.cache import Arrays, cached
from benchmarks.common.fingerprints import fingerprint
from benchmarks.common.tables import table
from benchmarks.ranking.catalogue import model_files
from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.protocol import Classifier
from prioritization.classifiers.spec import Spec
from prioritization.signals.close_calls import deviations
from prioritization.signals.photographs import Fitter
from prioritization.signals.stages import run_stages

MODELS = ("garments", "groups", "cells", "cifar10_resnet20")
HELD_OUT = ("cifar_deep_kw", "cifar100_vgg19", "microsoft/resnet-50")  # Tune nothing on these.
_AT_ONCE = 8  # as the app reads photographs of this size
_HEADER = (
    "Model",
    "Largest change of a lead",
    "Changed by a reduced decode alone",
    "Decoded again in full",
    "Changed as scored",
)


def report(count: int) -> str:
    code = fingerprint("benchmarks.camera.agreement:_logits")
    rows = []
    for name in MODELS + HELD_OUT:
        logits = cached("camera-agreement", [code, name, count], partial(_logits, name, count))
        rows.append([f"`{name}`" + ", held out" * (name in HELD_OUT), *_figures(logits)])
    return table(_HEADER, rows)


def _logits(name: str, count: int) -> Arrays:
    classifier, files = _classifier(name), [path.read_bytes() for path in photographs(count)]
    groups = [files[start : start + _AT_ONCE] for start in range(0, count, _AT_ONCE)]
    scored, fitter = run_stages(["forward"], classifier, groups)["logits"], Fitter(classifier)
    reduced = [classifier.logits(fitter.reduced(group)[0]).cpu() for group in groups]
    full = [classifier.logits(fitter.exact(group)).cpu() for group in groups]
    return {"scored": scored, "reduced": np.concatenate(reduced), "full": np.concatenate(full)}


def _classifier(name: str) -> Classifier:
    if "/" in name:
        return load_classifier(name)
    weights, spec = model_files(name)
    return load_classifier(weights, Spec.parse(spec.read_text()))


def _figures(logits: Arrays) -> list[str]:
    scored, reduced, full = logits["scored"], logits["reduced"], logits["full"]
    is_full = np.abs(scored - full).max(axis=1) < np.abs(scored - reduced).max(axis=1)
    return [
        f"{deviations(torch.from_numpy(reduced), torch.from_numpy(full)).max():.2f}",
        str((reduced.argmax(axis=1) != full.argmax(axis=1)).sum()),
        f"{is_full.mean():.0%}",
        str((scored.argmax(axis=1) != full.argmax(axis=1)).sum()),
    ]
