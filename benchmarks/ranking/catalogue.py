"""Every subject that the ranking benchmark knows, and where its model is."""

import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from filelock import FileLock

from benchmarks.common import data
from benchmarks.common.cache import FOLDER, digest
from benchmarks.common.fingerprints import fingerprint
from benchmarks.ranking.child import with_torch
from prioritization.scenarios import SCENARIOS

if TYPE_CHECKING:
    from prioritization.classifiers.protocol import Classifier


class Recipe(NamedTuple):
    """How an awkward model is trained."""

    epochs: int = 12
    convolutional: bool = True
    logit_scale: float = 1.0  # applied after training


@dataclass(frozen=True)
class Subject:
    title: str
    dataset: str
    scenarios: tuple[str, ...] = ("original",)
    held_out: bool = False  # No setting may be chosen by looking at it, on either half.
    recipe: Recipe | None = None
    wrong_answers: float = 0.0  # the share that its simulated annotator gives another class


_ROTATED = ("original", "rotate")
PAPER_SUBJECTS = tuple(data.SUBJECTS)
PHOTO_SUBJECTS = ("garments", "groups", "cells")
SUBJECTS = {
    **{
        name: Subject(each.title, each.dataset, tuple(SCENARIOS))
        for name, each in data.SUBJECTS.items()
    },
    "garments": Subject("Garments", "garments", _ROTATED),
    "groups": Subject("Garment groups", "groups"),
    "cells": Subject("Solar cells", "cells"),
    "mnist_one_sided": Subject("One-sided digits", "mnist", _ROTATED),
    "mnist-net_256x2": Subject("MNIST 256x2", "mnist"),
    "mnist-8": Subject("MNIST from CNTK", "mnist"),
    "cifar_base_kw": Subject("OVAL base", "cifar10"),
    "two_classes": Subject("Two classes", "vehicle_or_animal", recipe=Recipe()),
    "many_classes": Subject("300 classes", "numbers", recipe=Recipe()),
    "overconfident": Subject("Over-confident", "mnist_split", recipe=Recipe(3, logit_scale=12)),
    "near_duplicates": Subject("Near-duplicates", "near_duplicates", recipe=Recipe()),
    "unknown_images": Subject("Scrambled pixels", "scrambled", recipe=Recipe(convolutional=False)),
    "wrong_answers": Subject(
        "10% wrong answers", "mnist_split", recipe=Recipe(4), wrong_answers=0.1
    ),
    "mnist-net_256x4": Subject("MNIST 256x4", "mnist", _ROTATED, held_out=True),
    "mnist-12-int8": Subject("MNIST in int8", "mnist", held_out=True),
    "cifar_wide_kw": Subject("OVAL wide", "cifar10", held_out=True),
    "cifar_deep_kw": Subject("OVAL deep", "cifar10", held_out=True),
    "cifar10_small": Subject("CIFAR-10 from TensorFlow", "cifar10", _ROTATED, held_out=True),
    "rarely_wrong": Subject("Rarely wrong", "five_digits", held_out=True, recipe=Recipe()),
    "often_wrong": Subject("Often wrong", "cifar10_split", held_out=True, recipe=Recipe(8)),
    "underconfident": Subject(
        "Under-confident", "mnist_split", held_out=True, recipe=Recipe(6, logit_scale=0.05)
    ),
    "imbalanced": Subject("Imbalanced classes", "long_tail", held_out=True, recipe=Recipe(30)),
}


def cell_title(subject: str, scenario: str) -> str:
    return f"{SUBJECTS[subject].title}, {SCENARIOS[scenario].title}"


def model_files(name: str, *, gradients: bool = False) -> tuple[Path, Path]:
    """The weights and the spec. A model that is not among the data is built on first use."""
    subject = SUBJECTS[name]
    if subject.recipe:
        training = fingerprint("benchmarks.ranking.awkward:train", skip=("prioritization",))
        folder = FOLDER / "models" / digest(training, subject.dataset, subject.recipe)
    elif name in PHOTO_SUBJECTS:
        folder = FOLDER / "models"
    else:
        return data.model_files(name, gradients=gradients)
    weights = folder / f"{name}.onnx"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "building.lock"):
        if not weights.with_suffix(".json").exists():  # written last
            with_torch(_build, subject, weights)
    return weights, weights.with_suffix(".json")


def _build(subject: Subject, weights: Path) -> None:
    if subject.recipe:
        from benchmarks.ranking.awkward import train

        train(subject.dataset, weights, **subject.recipe._asdict())
    else:
        script = data.data_folder() / "photos" / "build_models.py"
        subprocess.run([sys.executable, script, weights.parent], check=True)


@cache
def model_digest(name: str, *, gradients: bool = False) -> str:
    return digest(*model_files(name, gradients=gradients))


@cache
def classifier(name: str, *, gradients: bool = False) -> "Classifier":
    return data.load(*model_files(name, gradients=gradients))
