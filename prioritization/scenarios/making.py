"""Turns labelled images into images that a model gets wrong."""

import numpy as np
import torch

from prioritization.classifiers.preprocessing import Images
from prioritization.classifiers.protocol import Classifier
from prioritization.classifiers.torch_backend import TorchClassifier
from prioritization.errors import InputError
from prioritization.labels import NO_CLASS, UNLABELLED, is_bug
from prioritization.scenarios import get_scenario
from prioritization.scenarios.attacks import carlini_wagner, jsma
from prioritization.scenarios.rotation import Rotation, rotate_until_wrong

_MADE = ("rotate", "jsma", "cw")
# C&W's lead in logits, for a confidence of 99.3% to 99.995%. Each image draws its own: with one
# value for all, a ranker could find the attack by that value alone.
_CW_MARGINS = (5, 10)
# Near classes take the smallest changes, which are the hardest to spot.
_TARGET_CHOICES = 3


def make_failures(
    scenario: str,
    classifier: Classifier,
    images: Images,
    labels: np.ndarray,
    *,
    seed: int = 0,
    rotation: Rotation | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Misclassified images, uint8 NHWC at the model's input size, and the index of each one's
    source, ascending. Each keeps its source's label, and a source gives one image at most.

    Rotate, JSMA and C&W start from the images that the model gets right; an attack aims at one
    of the three runner-up classes. Mix deals the images out among those three scenarios, and adds
    natural errors up to an equal share. Pass a large set in batches, each with its own seed.
    """
    _check(scenario, classifier, len(images), labels)
    pixels = classifier.preprocess(images).clone()
    if not len(pixels):
        return pixels.numpy(), np.empty(0, np.int64)
    rng = np.random.default_rng(seed)
    truth = torch.tensor(np.asarray(labels, np.int64))
    wrong = _wrong(classifier, pixels, truth)
    natural, right = np.flatnonzero(wrong), rng.permutation(np.flatnonzero(~wrong))
    if scenario == "original":
        return pixels.numpy()[natural], natural

    kinds = _MADE if scenario == "mix" else (scenario,)
    found = [natural[:0]]
    for kind, rows in zip(kinds, np.array_split(right, len(kinds)), strict=True):
        if len(rows):
            pixels[rows] = _alter(kind, classifier, pixels[rows], truth[rows], rng, rotation)
            found.append(rows[_wrong(classifier, pixels[rows], truth[rows])])
    if scenario == "mix":
        found.append(rng.permutation(natural)[: max(1, sum(map(len, found)) // len(_MADE))])
    sources = np.sort(np.concatenate(found))
    return pixels.numpy()[sources], sources


def _check(scenario: str, classifier: Classifier, count: int, labels: np.ndarray) -> None:
    chosen = get_scenario(scenario)
    if chosen.needs_gradients and not isinstance(classifier, TorchClassifier):
        raise InputError(
            f"{chosen.title} needs the model's gradients, which ONNX Runtime does not give. "
            "Use the model's safetensors weights, or choose Rotate."
        )
    if np.shape(labels) != (count,):
        raise InputError(f"{np.size(labels)} labels were given for {count} images. Give one each.")
    if np.any(np.equal(labels, UNLABELLED)):
        raise InputError("A failure needs its source's label. Leave out the unlabelled images.")
    if not np.isin(labels, [NO_CLASS, *range(classifier.class_count)]).all():
        raise InputError(f"Labels must be class indices from 0 to {classifier.class_count - 1}.")


def _wrong(classifier: Classifier, pixels: torch.Tensor, labels: torch.Tensor) -> np.ndarray:
    return is_bug(labels.numpy(), classifier.logits(pixels).argmax(dim=1).cpu().numpy())


def _alter(
    kind: str,
    classifier: Classifier,
    pixels: torch.Tensor,
    labels: torch.Tensor,
    rng: np.random.Generator,
    rotation: Rotation | None,
) -> torch.Tensor:
    if kind == "rotate":
        return rotate_until_wrong(classifier, pixels, labels, rng, rotation or Rotation())
    assert isinstance(classifier, TorchClassifier)
    rivals = classifier.logits(pixels).cpu().scatter(1, labels[:, None], -torch.inf)
    nearest = rivals.topk(min(_TARGET_CHOICES, classifier.class_count - 1)).indices
    targets = nearest[np.arange(len(labels)), rng.integers(nearest.shape[1], size=len(labels))]
    if kind == "jsma":
        return jsma(classifier, pixels, targets)
    margins = torch.from_numpy(rng.uniform(*_CW_MARGINS, len(labels))).float()
    return carlini_wagner(classifier, pixels, targets, margins, least_margin=_CW_MARGINS[0])
