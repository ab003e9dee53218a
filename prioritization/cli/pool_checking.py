"""Try a model's presets on a sample of a pool's files, for the command line's `check`."""

import heapq
import json
import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from prioritization.classifiers import presets, wording
from prioritization.classifiers.clues import LEAST_IMAGES, nearest_neighbours
from prioritization.classifiers.evidence import Evidence, Trial
from prioritization.classifiers.symptoms import suggested_order
from prioritization.classifiers.trials import preset_changes, try_presets
from prioritization.classifiers.verdicts import State, Verdict, judge
from prioritization.cli.pool_reading import chunks, naming, note
from prioritization.cli.pool_scoring import Model, collapse_warning, open_model
from prioritization.errors import InputError
from prioritization.exchange.references import ReferenceReader
from prioritization.images.pools import PoolImage, Rejected, open_pool
from prioritization.labels import NO_PREDICTION, UNLABELLED
from prioritization.signals.encoder import Encoder
from prioritization.signals.photographs import Fitter


def check_pool(model: Model, pool: Path, count: int, encoder: str | None) -> Iterator[str]:
    """The report's lines. The last one is the verdict."""
    classifier, classes = open_model(model)
    with naming("Pool", pool):
        sample, others, labels = _sample(pool, classes, count)
    fit = Fitter(classifier).best_known
    trial = try_presets(classifier, map(fit, _files(sample)))
    on_others = try_presets(classifier, map(fit, _files(others)), clues=False) if others else None
    neighbours, no_encoder = _neighbours(sample, encoder, model.device)
    evidence = Evidence.of(
        trial,
        on_others,
        labels,
        np.ones(len(labels), bool),
        class_count=len(classes),
        neighbours=neighbours,
    )
    whole = Trial.joined([trial, on_others]) if on_others else trial
    order = suggested_order(labels, whole.contenders, len(classes), at_random=True)
    evidence = evidence.with_order(order) if order else evidence
    verdict, changes = judge(evidence), preset_changes(classifier)
    predictions = {name: whole.under(name) for name in (presets.CURRENT, *changes)}

    drawn = (
        f"{len(sample):,} images drawn at random, {(labels[: len(sample)] >= 0).sum():,} of them"
    )
    yield f"{drawn} with a class" + (f", and {len(others):,} more with one." if others else ".")
    yield from _table(trial, list(predictions), presets.accuracies(predictions, labels), classes)
    if verdict.collapse and not verdict.pool_may_be_one_class:
        predicted = trial.under(presets.CURRENT)
        yield str(collapse_warning(predicted, classes))
    if order:
        listed = json.dumps({"classes": [classes[each] for each in order]}, ensure_ascii=False)
        yield f"The labels suggest another order of the classes. Put in the spec: {listed}"
    sources = wording.sources(evidence, verdict, no_encoder)
    for title, some in zip(("Used", "Not used"), sources, strict=True):
        if some:
            yield f"{title}: {'; '.join(some)}."
    if verdict.deciding:
        names = ", ".join(sample[row].file_name for row in verdict.deciding)
        yield f"To decide, give the pool labels for these images and check again: {names}"
    is_only_the_order = order and verdict.state != State.WRONG
    yield wording.WRONG_ORDER if is_only_the_order else _last_line(evidence, verdict, changes)


def _last_line(evidence: Evidence, verdict: Verdict, changes: dict[str, dict[str, Any]]) -> str:
    if verdict.state != State.WRONG:
        return wording.summary(evidence, verdict)
    keys = json.dumps(changes[verdict.leader])
    if verdict.recommended:
        return f"Recommended: {verdict.leader}. Put in the spec: {keys}"
    return f"Warning: {wording.summary(evidence, verdict)} The keys of “{verdict.leader}”: {keys}"


def _table(
    trial: Trial, names: list[str], accuracies: dict[str, float], classes: Sequence[str]
) -> Iterator[str]:
    yield f"{'preset':<15}{'accuracy':>8}  commonest prediction"
    for name in names:
        accuracy = f"{accuracies[name]:.1%}" if accuracies else "-"
        commonest, share = trial.commonest(name)
        predicted = "no result" if commonest == NO_PREDICTION else classes[commonest]
        yield f"{name:<15}{accuracy:>8}  {predicted} ({share:.0%})"


def _files(images: list[PoolImage]) -> Iterator[list[bytes]]:
    return ([image.data for image in chunk] for chunk in chunks(images))


def _neighbours(
    sample: list[PoolImage], name: str | None, device: str | None
) -> tuple[np.ndarray | None, str]:
    """By the encoder, or why there are none."""
    if name is None or len(sample) < LEAST_IMAGES:
        return None, "it was turned off"
    try:
        encoder = Encoder(name, device=device)
        vectors = np.concatenate(list(map(encoder.embed_files, _files(sample))))
        return nearest_neighbours(vectors), ""
    except (InputError, RuntimeError) as error:  # The second is torch's.
        note(f"Checking without the encoder. {error}")
        return None, "it could not be run"


def _sample(
    path: Path, classes: Sequence[str], count: int
) -> tuple[list[PoolImage], list[PoolImage], np.ndarray]:
    """Random images, some labelled ones beside them, and the labels of both in turn."""
    with open_pool(path) as pool:
        sample = _drawn(pool, count)
    label_of = dict.fromkeys((image.file_name for image in sample), UNLABELLED)

    def outside_the_sample(entries: Iterable[PoolImage | Rejected]) -> Iterator[PoolImage]:
        for entry in entries:
            if isinstance(entry, PoolImage) and entry.file_name in label_of:
                label_of[entry.file_name] = cast(int, entry.label)
            elif isinstance(entry, PoolImage):
                yield entry

    others: list[PoolImage] = []
    with open_pool(path) as pool:
        try:
            reader = ReferenceReader(pool, classes)
            others = _drawn(outside_the_sample(reader), count)
        except InputError as error:
            note(f"Checking without labels. {error}")
            label_of = dict.fromkeys(label_of, UNLABELLED)
        else:
            for problem in reader.problems:
                note(f"Labels: {problem}")
    own = [label_of[image.file_name] for image in sample]
    others = others[: own.count(UNLABELLED)]
    return sample, others, np.array(own + [image.label for image in others])


def _drawn(entries: Iterable[PoolImage | Rejected], count: int) -> list[PoolImage]:
    """A repeatable uniform sample, in one pass that keeps no other image."""
    chance = random.Random(0)
    images = (entry for entry in entries if isinstance(entry, PoolImage))
    return heapq.nsmallest(count, images, key=lambda _: chance.random())
