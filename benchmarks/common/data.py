"""The four subjects, and where their models and images are."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from benchmarks.common.cache import digest

if TYPE_CHECKING:
    from prioritization.classifiers.protocol import Classifier

# `--data` sets it, so that child processes follow.
DATA_VARIABLE = "BENCHMARK_DATA"
HALVES = ("validation", "pool")


@dataclass(frozen=True)
class Subject:
    title: str
    dataset: str


SUBJECTS = {
    "mnist_lenet5": Subject("LeNet-5", "mnist"),
    "cifar10_vgg16": Subject("VGG-16", "cifar10"),
    "cifar10_resnet20": Subject("ResNet-20", "cifar10"),
    "cifar100_vgg19": Subject("VGG-19", "cifar100"),
}


def data_folder() -> Path:
    default = Path(__file__).resolve().parents[3] / "shared" / "data"
    return Path(os.environ.get(DATA_VARIABLE, default))


def load_half(dataset: str, half: str) -> tuple[np.ndarray, np.ndarray]:
    """uint8 NHWC images, and their labels."""
    if half not in HALVES:
        raise ValueError(f"half must be one of {', '.join(HALVES)}, not {half!r}")
    if dataset == "mnist":
        name, rows = "mnist_test" if half == "pool" else "mnist_validation", slice(None)
    else:
        name, rows = f"{dataset}_test", slice(5000, None) if half == "pool" else slice(5000)
    with np.load(data_folder() / "images" / f"{name}.npz") as arrays:
        images, labels = arrays["images"][rows], arrays["labels"][rows]
    return images.reshape(*images.shape[:3], -1), labels.astype(np.int64)


def model_files(subject: str, *, gradients: bool = False) -> tuple[Path, Path]:
    """The weights and the spec. ONNX is faster, so it serves where gradients are not needed."""
    stem = data_folder() / "models" / subject
    return stem.with_suffix(".safetensors" if gradients else ".onnx"), stem.with_suffix(".json")


@cache
def model_digest(subject: str, *, gradients: bool = False) -> str:
    return digest(*model_files(subject, gradients=gradients))


@cache
def classifier(subject: str, *, gradients: bool = False) -> "Classifier":
    return load(*model_files(subject, gradients=gradients))


def load(weights: Path, spec: Path) -> "Classifier":
    from prioritization.classifiers.loading import load_classifier
    from prioritization.classifiers.spec import Spec

    return load_classifier(weights, Spec.parse(spec.read_bytes()))
