"""Joins a check's trial with the pool's labels, in inference workers only."""

import base64
import io
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from django.conf import settings
from django.db.models import Case, F, When
from PIL import Image as Picture

from labelapp.core.classifiers.models import Check, Revision
from labelapp.core.labeling.selectors import labelled_entries
from labelapp.core.pools.content import file_batches
from labelapp.core.pools.models import Image, Pool
from labelapp.core.pools.originals import unavailable_entries
from labelapp.workflows.preprocessing.checks import MOST_LABELS, UNRANKED
from prioritization.classifiers import presets, symptoms
from prioritization.classifiers.evidence import BATCH, Evidence, Trial
from prioritization.classifiers.preview import preview
from prioritization.classifiers.protocol import Classifier
from prioritization.classifiers.trials import preset_changes, try_presets
from prioritization.labels import NO_CLASS, NO_PREDICTION, UNLABELLED
from prioritization.signals.photographs import Fitter

_SHOWN = 12
_PICTURE_SIDE = 224
# Every preset is a pass of the model, so larger inputs get fewer labels.
_LABELLED_PIXELS = 2**22
_ENOUGH_LABELS = 60


def result_of(
    classifier: Classifier,
    revision: Revision,
    check: Check,
    trial: Trial,
    kept: dict[str, Any],
    give_way: Callable[[], None],
) -> dict[str, Any]:
    """The check's fields. `kept` is its `trial` field, which has the entries that were drawn."""
    pool, drawn = check.pool, kept["drawn"]
    label_of, fair = _labels(pool, revision)
    fair |= set(check.asked)
    others = _worth_running(classifier, pool, label_of, fair, drawn)
    pixels = pixels_at(classifier, pool, others)
    on_others = (
        try_presets(classifier, pixels, clues=False, before_pass=give_way) if others else None
    )
    labels = np.array([label_of.get(index, UNLABELLED) for index in drawn + others])
    is_fair = np.array([index in fair for index in drawn + others])
    evidence = Evidence.of(
        trial,
        on_others,
        labels,
        is_fair,
        class_count=classifier.class_count,
        neighbours=np.array(kept["neighbours"]) if kept.get("neighbours") else None,
    )

    whole, measured = Trial.joined([trial, on_others]) if on_others else trial, labels >= 0
    # Images that were asked for are those on which presets differ: they too are mostly hard ones.
    is_random = is_fair & ~np.isin(drawn + others, check.asked)
    if (measured & is_random).sum() >= _ENOUGH_LABELS:
        measured &= is_random
    labels = np.where(measured, labels, UNLABELLED)
    order = symptoms.suggested_order(
        labels, whole.contenders, classifier.class_count, at_random=is_random
    )
    by_preset: dict[str, dict[str, Any]] = {presets.CURRENT: {}, **preset_changes(classifier)}
    accuracies = presets.accuracies({name: whole.under(name) for name in by_preset}, labels)
    result = {
        "images": len(drawn),
        "labels": int(measured.sum()),
        "ranked": bool((measured & ~is_random).any()),
        "order": order and [revision.class_ids[each] for each in order],
        "presets": [
            {
                "name": name,
                "changes": changes,
                "accuracy": accuracies.get(name),
                "commonest": _class_id(revision, trial.commonest(name)[0]),
                "commonest_share": trial.commonest(name)[1],
            }
            for name, changes in by_preset.items()
        ],
        "drawn": drawn,
        "evidence": evidence.to_json(),
        "no_encoder": kept.get("no_encoder", ""),
    }
    samples = _samples(classifier, revision, pool, drawn[:_SHOWN], trial, list(by_preset))
    return {
        "revision": revision,
        "labels_seen": len(label_of),
        "result": result,
        "samples": samples,
    }


def _labels(pool: Pool, revision: Revision) -> tuple[dict[int, int], set[int]]:
    """Each labelled entry's output, and those of them that were not picked as likely mistakes."""
    output_of = {each: output for output, each in enumerate(revision.class_ids)}
    rows = list(
        labelled_entries(pool)
        .order_by("index")
        .values_list("index", "image__label__category", "image__label__purpose")
    )
    return (
        {index: output_of.get(category, NO_CLASS) for index, category, _ in rows},
        {index for index, _, purpose in rows if purpose in UNRANKED},
    )


def _worth_running(
    classifier: Classifier, pool: Pool, label_of: dict[int, int], fair: set[int], drawn: list[int]
) -> list[int]:
    """Labelled entries outside the sample: the fair ones first."""
    shape = classifier.input_shape
    most = np.clip(_LABELLED_PIXELS // (shape.height * shape.width), _ENOUGH_LABELS, MOST_LABELS)
    usable = {index for index, label in label_of.items() if label >= 0}
    usable -= unavailable_entries(pool)
    room = max(0, most - len(usable & fair & set(drawn)))
    shuffled = np.random.default_rng(pool.pk).permutation(sorted(usable - set(drawn))).tolist()
    return sorted(shuffled, key=lambda index: index not in fair)[:room]


def pixels_at(classifier: Classifier, pool: Pool, indices: Sequence[int]) -> Iterator[torch.Tensor]:
    return map(Fitter(classifier, settings.POOL_LIMITS).best_known, files_at(pool, indices))


def files_at(pool: Pool, indices: Sequence[int]) -> Iterator[list[bytes]]:
    """In the order given, a batch at a time."""
    for start in range(0, len(indices), BATCH):
        some = indices[start : start + BATCH]
        images = Image.objects.filter(entries__pool=pool, entries__index__in=some)
        places = Case(*(When(at=index, then=place) for place, index in enumerate(some)))
        yield from file_batches(images.annotate(at=F("entries__index")).order_by(places))


def _samples(
    classifier: Classifier,
    revision: Revision,
    pool: Pool,
    shown: list[int],
    trial: Trial,
    names: list[str],
) -> list[dict[str, Any]]:
    file_names = dict(pool.entries.filter(index__in=shown).values_list("index", "file_name"))
    previews = [preview(classifier, pixels) for pixels in pixels_at(classifier, pool, shown)]
    pictures = np.concatenate([each.pictures for each in previews])
    confidences = np.concatenate([each.confidence for each in previews])
    return [
        {
            "file_name": file_names[index],
            "picture": _data_url(pictures[row]),
            "confidence": float(confidences[row]) if np.isfinite(confidences[row]) else None,
            "predicted": {name: _class_id(revision, trial.under(name)[row]) for name in names},
        }
        for row, index in enumerate(shown)
    ]


def _class_id(revision: Revision, output: int) -> int | None:
    return None if output == NO_PREDICTION else int(revision.class_ids[output])


def _data_url(pixels: np.ndarray) -> str:
    picture, png = Picture.fromarray(pixels), io.BytesIO()
    picture.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
    picture.save(png, "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
