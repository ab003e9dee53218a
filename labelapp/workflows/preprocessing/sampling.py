"""Runs a check on a sample of a pool, in inference workers only."""

import base64
import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image as Picture

from labelapp.base.errors import Conflict
from labelapp.core.classifiers.loading import classifier_of
from labelapp.core.classifiers.models import Check, Revision
from labelapp.core.jobs.worker import Work
from labelapp.core.labeling.selectors import AnsweredEntries, answered_entries
from labelapp.core.pools.content import decoded_batches
from labelapp.core.pools.models import Image, Pool
from labelapp.workflows.preprocessing.checks import MOST_LABELS
from prioritization.classifiers import presets, symptoms
from prioritization.classifiers.preview import NO_PREDICTION, preview
from prioritization.classifiers.protocol import Classifier
from prioritization.classifiers.trials import Trial, preset_changes, try_presets

_SHOWN = 12
_PICTURE_SIDE = 224
_RANDOM_IMAGES = 64
# Every preset is a pass of the model, and scoring waits meanwhile: larger inputs get fewer labels.
_LABELLED_PIXELS = 2**22
_ENOUGH_LABELS = 60


def run_check(work: Work) -> None:
    check = Check.objects.filter(job=work.job).defer("samples").first()
    if check is None:  # A later job has taken over.
        return
    revision, pool = check.model.revision, check.pool
    if revision is None or not pool.size:
        raise Conflict("There is nothing to check: the model did not load, or the pool is empty.")
    classifier, answered = classifier_of(revision), answered_entries(pool, pool.size)
    chance = np.random.default_rng(pool.pk)  # The same images for every revision.
    drawn = chance.choice(pool.size, min(pool.size, _RANDOM_IMAGES), replace=False)
    trial = try_presets(classifier, _images(pool, drawn))
    collapse = symptoms.collapsed_class(trial.predicted, classifier.class_count)

    result = _on_labels(classifier, revision, pool, answered, chance)
    accuracies = result.pop("accuracies")
    result["images"] = len(drawn)
    result["collapse"] = collapse and [revision.class_ids[collapse.class_index], collapse.share]
    by_preset: dict[str, dict[str, Any]] = {presets.CURRENT: {}, **preset_changes(classifier)}
    result["presets"] = [
        {
            "name": name,
            "changes": changes,
            "accuracy": accuracies.get(name),
            "commonest": _class_id(revision, trial.commonest(name)[0]),
            "commonest_share": trial.commonest(name)[1],
        }
        for name, changes in by_preset.items()
    ]
    samples = _samples(classifier, revision, pool, drawn, trial)
    with work.atomic():
        Check.objects.filter(job=work.job).update(
            revision=revision,
            labels_seen=int(answered.is_labelled.sum()),
            result=result,
            samples=samples,
        )


def _on_labels(
    classifier: Classifier,
    revision: Revision,
    pool: Pool,
    answered: AnsweredEntries,
    chance: np.random.Generator,
) -> dict[str, Any]:
    usable = np.isin(answered.label, revision.class_ids)
    by_rank = (answered.ranked_by > 0) | answered.by_comparison
    if (usable & ~by_rank).sum() >= _ENOUGH_LABELS:  # Those picked by rank are mostly mistakes.
        usable &= ~by_rank
    shape = classifier.input_shape
    most = np.clip(_LABELLED_PIXELS // (shape.height * shape.width), _ENOUGH_LABELS, MOST_LABELS)
    rows = chance.permutation(np.flatnonzero(usable))[:most]
    rows = rows[np.argsort(answered.index[rows])]
    ranked = bool(by_rank[rows].any())
    result = {"labels": len(rows), "ranked": ranked}
    if not len(rows):
        return result | {"accuracies": {}, "recommended": None, "order": None}

    labels = np.array([revision.class_ids.index(each) for each in answered.label[rows]])
    trial = try_presets(classifier, _images(pool, answered.index[rows]))
    order = symptoms.suggested_order(
        labels, trial.contenders, classifier.class_count, at_random=~by_rank[rows]
    )
    return result | {
        "accuracies": presets.accuracies(trial.predictions, labels),
        "recommended": presets.recommend(trial.predictions, labels, ranked=ranked),
        "order": order and [revision.class_ids[each] for each in order],
    }


def _samples(
    classifier: Classifier, revision: Revision, pool: Pool, drawn: np.ndarray, trial: Trial
) -> list[dict[str, Any]]:
    shown = sorted(drawn[:_SHOWN].tolist())
    entries = pool.entries.filter(index__in=shown).order_by("index")
    previews = [preview(classifier, images) for images in _images(pool, drawn[:_SHOWN])]
    return [
        {
            "file_name": file_name,
            "picture": _data_url(pixels),
            "confidence": float(confidence) if np.isfinite(confidence) else None,
            "predicted": {
                name: _class_id(revision, each[row]) for name, each in trial.predictions.items()
            },
        }
        for file_name, row, pixels, confidence in zip(
            entries.values_list("file_name", flat=True),
            np.searchsorted(np.sort(drawn), shown),
            np.concatenate([each.pictures for each in previews]),
            np.concatenate([each.confidence for each in previews]),
            strict=True,
        )
    ]


def _images(pool: Pool, indices: np.ndarray) -> Iterator[list[np.ndarray]]:
    """In order of index."""
    images = Image.objects.filter(entries__pool=pool, entries__index__in=indices.tolist())
    return decoded_batches(images.order_by("entries__index"))


def _class_id(revision: Revision, output: int) -> int | None:
    return None if output == NO_PREDICTION else int(revision.class_ids[output])


def _data_url(pixels: np.ndarray) -> str:
    picture, png = Picture.fromarray(pixels), io.BytesIO()
    picture.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
    picture.save(png, "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
