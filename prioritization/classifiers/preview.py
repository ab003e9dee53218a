"""The check before anyone labels: what the model is given, and what each preset makes it say."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import torch

from prioritization.classifiers.preprocessing import Images, normalisation
from prioritization.classifiers.presets import CURRENT, presets_for
from prioritization.classifiers.protocol import Classifier
from prioritization.classifiers.spec import Spec
from prioritization.labels import NO_PREDICTION


class Preview(NamedTuple):
    pictures: np.ndarray  # uint8 NHW or NHW3 in RGB: resized and cropped, before normalisation
    predicted: np.ndarray
    confidence: np.ndarray


def preview(classifier: Classifier, images: Images | torch.Tensor) -> Preview:
    """For a handful of images, and at least one."""
    pixels = classifier.preprocess(images)
    confidence, predicted = classifier.logits(pixels).softmax(dim=1).cpu().max(dim=1)
    return Preview(pixels.squeeze(3).numpy(), predicted.numpy(), confidence.numpy())


def predict_with_presets(classifier: Classifier, images: Images) -> dict[str, np.ndarray]:
    """The predicted classes under CURRENT and under each preset, from the model as it is loaded."""
    presets = presets_for(classifier.input_shape.channels, normalises=classifier.normalises)
    specs = {name: preset.applied_to(classifier.spec) for name, preset in presets.items()}
    parts = defaultdict(list)
    for start in range(0, len(images), classifier.batch_size):
        pixels = classifier.preprocess(images[start : start + classifier.batch_size])
        parts[CURRENT].append(_predicted(classifier, pixels))
        for name, spec in specs.items():
            parts[name].append(_predicted(classifier, as_if(spec, classifier, pixels)))
    return {name: np.concatenate(parts[name] or [np.empty(0, int)]) for name in (CURRENT, *specs)}


def _predicted(classifier: Classifier, pixels: torch.Tensor) -> np.ndarray:
    logits = classifier.logits(pixels).cpu()
    return logits.argmax(dim=1).where(logits.isfinite().all(dim=1), NO_PREDICTION).numpy()


def as_if(wanted: Spec, classifier: Classifier, pixels: torch.Tensor) -> torch.Tensor:
    """Pixels that the classifier's own normalisation turns into what `wanted` would give."""
    values = pixels.flip(3) if wanted.channel_order == "BGR" else pixels
    if classifier.normalises:
        gain, offset, own_gain, own_offset = (
            torch.from_numpy(array).flatten()
            for spec in (wanted, classifier.spec)
            for array in normalisation(spec, classifier.input_shape.channels)
        )
        values = (values * gain + offset - own_offset) / own_gain
    return values.flip(3) if classifier.spec.channel_order == "BGR" else values
