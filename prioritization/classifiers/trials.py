"""Runs a model under every preset on a sample. The app's check and the command line's share it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch

from prioritization.classifiers.batch_norms import moments_reader
from prioritization.classifiers.clues import Outputs
from prioritization.classifiers.evidence import BATCH, Trial
from prioritization.classifiers.preprocessing import Images
from prioritization.classifiers.presets import CURRENT, presets_for
from prioritization.classifiers.preview import as_if
from prioritization.classifiers.protocol import Classifier
from prioritization.classifiers.spec import Spec

_SHIFT = 1 / 16  # of a side
_LARGE_PIXELS = 128 * 128


def sample_size(classifier: Classifier) -> int:
    """How many images a check draws. Each costs two passes for each preset."""
    shape = classifier.input_shape
    return BATCH * (8 if shape.height * shape.width > _LARGE_PIXELS else 12)


def try_presets(
    classifier: Classifier,
    batches: Iterable[Images | torch.Tensor],
    *,
    clues: bool = True,
    before_pass: Callable[[], None] = lambda: None,
) -> Trial:
    """On one or more batches, none of them empty. `clues` takes a second pass for each preset.

    A preset that is in force already is left out: CURRENT stands for it.
    `before_pass` may raise, to end the trial early.
    """
    specs = {CURRENT: classifier.spec}
    for name, changes in preset_changes(classifier).items():
        if changes:
            specs[name] = Spec.parse(classifier.spec.to_dict() | changes)
    pixels = (classifier.preprocess(images) for images in batches)
    outputs = outputs_under(
        specs, classifier, _regrouped(pixels), clues=clues, before_pass=before_pass
    )
    return Trial.joined([Trial.of(each, clues=clues) for each in outputs])


def outputs_under(
    specs: dict[str, Spec],
    classifier: Classifier,
    batches: Iterable[torch.Tensor],
    *,
    clues: bool = True,
    before_pass: Callable[[], None] = lambda: None,
) -> Iterator[dict[str, Outputs]]:
    """For each batch of pixels, what the model gives with the normalisation of each spec."""
    moments = moments_reader(classifier) if clues else None
    for batch in batches:
        parts = defaultdict(list)
        for pixels in batch.split(classifier.batch_size):
            for name, spec in specs.items():
                before_pass()
                given = pixels if spec is classifier.spec else as_if(spec, classifier, pixels)
                logits = classifier.logits(given).cpu().numpy()
                if moments:
                    shifted = classifier.logits(_shifted(given)).cpu().numpy()
                    parts[name].append((logits, shifted, moments(given)))
                else:
                    parts[name].append((logits, logits[:, :0], logits[:, :0]))
        yield {
            name: Outputs(*map(np.concatenate, zip(*each, strict=True)))
            for name, each in parts.items()
        }


def _regrouped(batches: Iterable[torch.Tensor]) -> Iterator[torch.Tensor]:
    waiting: list[torch.Tensor] = []
    for batch in batches:
        *whole, rest = torch.cat([*waiting, batch]).split(BATCH)
        yield from whole
        waiting = [rest]
    yield from waiting


def _shifted(pixels: torch.Tensor) -> torch.Tensor:
    """Down and to the right, with the edges repeated."""
    for axis in (1, 2):
        side = pixels.shape[axis]
        source = torch.arange(side) - max(1, round(side * _SHIFT))
        pixels = pixels.index_select(axis, source.clamp(min=0))
    return pixels


def preset_changes(classifier: Classifier) -> dict[str, dict[str, Any]]:
    """By preset, the spec's keys that apply it: none for a preset that is in force already."""
    presets = presets_for(classifier.input_shape.channels, normalises=classifier.normalises)
    return {name: preset.keys_for(classifier.spec) for name, preset in presets.items()}
