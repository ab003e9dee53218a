"""The models, and their cached outputs under every preset."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.common.cache import Arrays, cached
from benchmarks.common.fingerprints import fingerprint
from benchmarks.ranking import catalogue
from benchmarks.ranking.datasets import Labelled, for_models, labelled
from benchmarks.ranking.embeddings import embeddings
from prioritization.classifiers.clues import Outputs
from prioritization.classifiers.evidence import BATCH
from prioritization.classifiers.presets import presets_for, same_normalisation
from prioritization.classifiers.spec import Spec
from prioritization.classifiers.trials import outputs_under

RIGHT = "right"  # the normalisation that a subject was trained with, which need not be a preset


@dataclass(frozen=True)
class Subject:
    model: str
    held_out: bool = False  # Nothing was chosen by looking at it, on either half.
    safetensors: bool = False  # which keeps its batch norms
    # The preset that an added first layer makes right, so that no preset is always the wrong one.
    wants: str | None = None

    @property
    def title(self) -> str:
        title = catalogue.SUBJECTS[self.model].title + (", safetensors" if self.safetensors else "")
        return f"{title}, made to want {self.wants}" if self.wants else title


_FOR_TUNING = (
    *("mnist_lenet5", "mnist_one_sided", "mnist-net_256x2", "mnist-8", "two_classes"),
    *("cifar10_resnet20", "cifar100_vgg19", "cifar_base_kw", "garments", "cells"),
)
_HELD_OUT = (
    *("mnist-net_256x4", "mnist-12-int8", "cifar10_vgg16", "cifar_wide_kw", "cifar_deep_kw"),
    *("cifar10_small", "groups"),
)
_WANTS = {
    "mnist_lenet5": ("-1 to 1", "0-255"),
    "mnist_one_sided": ("ImageNet", "0-255"),
    "two_classes": ("ImageNet", "0-255"),
    "cifar_base_kw": ("0-1", "-1 to 1", "0-255"),
    "cifar10_resnet20": ("0-1", "-1 to 1", "0-255"),
    "cifar10_vgg16": ("0-1", "0-255, BGR"),
    "cifar10_small": ("ImageNet", "-1 to 1"),
}
SUBJECTS = (
    *(Subject(name, name in _HELD_OUT) for name in _FOR_TUNING + _HELD_OUT),
    *(Subject(name, name in _HELD_OUT, safetensors=True) for name in catalogue.PAPER_SUBJECTS),
    *(Subject(name, name in _HELD_OUT, wants=x) for name, some in _WANTS.items() for x in some),
)


@dataclass(frozen=True)
class Runs:
    outputs: dict[str, Outputs]  # RIGHT first, and then each preset that differs from it
    is_preset: bool  # whether RIGHT is one of the presets
    labels: np.ndarray
    embeddings: np.ndarray


@cache
def runs_of(subject: Subject, half: str) -> Runs:
    images = _images(subject, half)
    code = fingerprint(f"{__name__}:_run", skip=("benchmarks.ranking", "benchmarks.common"))
    model = catalogue.model_digest(subject.model, gradients=subject.safetensors)
    key = (code, model, subject.wants, images.images)
    found = cached(f"presets/{subject.model}", key, lambda: _run(subject, images))
    outputs = {
        name: Outputs(*(found[part][row] for part in Outputs._fields))
        for row, name in enumerate(found["names"].tolist())
    }
    return Runs(outputs, bool(found["is_preset"]), images.labels, embeddings(images.images))


def _images(subject: Subject, half: str) -> Labelled:
    count = 400 if subject.model in catalogue.PHOTO_SUBJECTS else 800
    return labelled(catalogue.SUBJECTS[subject.model].dataset, half).rows(slice(count))


def _run(subject: Subject, images: Labelled) -> Arrays:
    classifier = catalogue.classifier(subject.model, gradients=subject.safetensors)
    own, presets = classifier.spec, presets_for(classifier.input_shape.channels)
    every = {name: preset.applied_to(own) for name, preset in presets.items()}
    right = every[subject.wants] if subject.wants else own
    wrong = {name: spec for name, spec in every.items() if not same_normalisation(spec, right)}
    if subject.wants:
        wrong = {name: _undoing(right, spec, own) for name, spec in wrong.items()}
    specs = {RIGHT: own, **wrong}
    pixels = classifier.preprocess(for_models(images.images))
    batches = list(outputs_under(specs, classifier, pixels.split(BATCH)))
    found = {
        part: np.stack([np.concatenate([each[name][place] for each in batches]) for name in specs])
        for place, part in enumerate(Outputs._fields)
    }
    return found | {"names": np.array(list(specs)), "is_preset": np.array(len(wrong) < len(every))}


def _undoing(wanted: Spec, given: Spec, own: Spec) -> Spec:
    """What `given` amounts to before a first layer that turns `wanted` into the model's `own`."""
    mean, std = (
        {spec: np.multiply(getattr(spec, key), spec.scale) for spec in (wanted, given, own)}
        for key in ("mean", "std")
    )
    ratio = std[given] / std[wanted]
    centre = mean[given] - ratio * mean[wanted]
    if wanted.channel_order == "BGR":
        centre, ratio = centre[::-1], ratio[::-1]
    return Spec(
        scale=1,
        mean=tuple((centre + ratio * mean[own]).tolist()),
        std=tuple((ratio * std[own]).tolist()),
        channel_order="RGB" if given.channel_order == wanted.channel_order else "BGR",
    )
