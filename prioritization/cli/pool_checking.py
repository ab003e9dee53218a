"""Try a model's presets on a sample of a pool's files, for the command line's `check`."""

import heapq
import json
import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from prioritization.classifiers import presets
from prioritization.classifiers.preview import NO_PREDICTION
from prioritization.classifiers.symptoms import suggested_order
from prioritization.classifiers.trials import Trial, preset_changes, try_presets
from prioritization.cli.pool_reading import chunks, naming, note
from prioritization.cli.pool_scoring import Model, collapse_warning, open_model
from prioritization.errors import InputError
from prioritization.exchange.references import ReferenceReader
from prioritization.images.decoding import decode_images
from prioritization.images.pools import PoolImage, Rejected, open_pool
from prioritization.labels import UNLABELLED


def check_pool(model: Model, pool: Path, count: int) -> Iterator[str]:
    """The report's lines. The last one is the verdict."""
    classifier, classes = open_model(model)
    with naming("Pool", pool):
        sample, labels = _sample(pool, classes, count)
    batches = (decode_images([image.data for image in chunk]) for chunk in chunks(sample))
    trial, changes = try_presets(classifier, batches), preset_changes(classifier)
    accuracies = presets.accuracies(trial.predictions, labels)

    yield f"{len(sample):,} images drawn at random, {(labels >= 0).sum():,} of them with a class."
    yield from _table(trial, accuracies, classes)
    if warning := collapse_warning(trial.predicted, classes):
        yield warning
    order = suggested_order(labels, trial.contenders, len(classes), at_random=True)
    if order:
        listed = json.dumps({"classes": [classes[each] for each in order]}, ensure_ascii=False)
        yield f"The labels suggest another order of the classes. Put in the spec: {listed}"
    if best := presets.recommend(trial.predictions, labels):
        yield f"Recommended: {best}. Put in the spec: {json.dumps(changes[best])}"
    elif accuracies:
        yield "No preset is clearly better than the current spec."
    else:
        yield "Give a pool with labels to measure each preset."


def _table(trial: Trial, accuracies: dict[str, float], classes: Sequence[str]) -> Iterator[str]:
    yield f"{'preset':<15}{'accuracy':>8}  commonest prediction"
    for name in trial.predictions:
        accuracy = f"{accuracies[name]:.1%}" if accuracies else "-"
        commonest, share = trial.commonest(name)
        predicted = "no result" if commonest == NO_PREDICTION else classes[commonest]
        yield f"{name:<15}{accuracy:>8}  {predicted} ({share:.0%})"


def _sample(path: Path, classes: Sequence[str], count: int) -> tuple[list[PoolImage], np.ndarray]:
    """Of the labelled images, or of all where the pool has no labels that can be used."""
    with open_pool(path) as pool:
        try:
            reader = ReferenceReader(pool, classes)
            sample = _drawn(reader, count)
        except InputError as error:
            note(f"Checking without labels. {error}")
        else:
            for problem in reader.problems:
                note(f"Labels: {problem}")
            return sample, np.array([image.label for image in sample])
    with open_pool(path) as pool:
        sample = _drawn(pool, count)
    return sample, np.full(len(sample), UNLABELLED)


def _drawn(entries: Iterable[PoolImage | Rejected], count: int) -> list[PoolImage]:
    """A repeatable uniform sample, in one pass that keeps no other image."""
    chance = random.Random(0)
    images = (entry for entry in entries if isinstance(entry, PoolImage))
    return heapq.nsmallest(count, images, key=lambda _: chance.random())
