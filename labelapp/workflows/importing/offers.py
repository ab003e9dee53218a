"""Labels found in an upload. A folder's name may be a guess, so a lead decides if they count."""

from collections import Counter
from pathlib import Path

import numpy as np
from django.conf import settings
from django.db import transaction

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.jobs.models import Job, Task
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.models import Offer, Pool, Segment
from labelapp.core.projects.classes import STORED_NO_CLASS, class_names
from labelapp.workflows.importing.labels import (
    changes_of_import,
    start_label_job,
    store_imported_labels,
)
from labelapp.workflows.importing.manifest import Manifest
from prioritization.errors import InputError
from prioritization.exchange.class_folders import folder_labels
from prioritization.exchange.label_files import LabelFile, read_labels
from prioritization.exchange.label_map import LabelMap
from prioritization.exchange.row_matching import shortened
from prioritization.labels import NO_CLASS

_PAIR = np.dtype(("<i8", 2))


def find_offers(segment: Segment, manifest: Manifest, with_label_file: Path | None) -> list[Offer]:
    """Unsaved. `with_label_file` is the upload, if it holds a file such as metadata.csv."""
    offers = []
    if not manifest.with_labels and (manifest.labels or manifest.label_problem):
        found = LabelFile(manifest.labels, list(filter(None, [manifest.label_problem])))
        offers.append(_offer(segment, Offer.Source.FILE, found))
    if with_label_file:
        offers.append(_offer(segment, Offer.Source.FILE, _read(with_label_file, manifest)))
    folders = folder_labels(manifest.names, manifest.classes)
    if folders.labels:
        problems = [
            f"{folder}/ names no class. Images in it, which get no label: {count:,}."
            for folder, count in folders.other_folders.items()
        ]
        found = LabelFile(manifest.by_entry(folders.labels), shortened(problems, len(problems)))
        offers.append(_offer(segment, Offer.Source.FOLDERS, found))
    return offers


def _read(path: Path, manifest: Manifest) -> LabelFile:
    try:
        found = read_labels(path, manifest.names, manifest.classes, settings.POOL_LIMITS)
    except InputError as error:  # It must not cost the images.
        return LabelFile({}, [str(error)])
    return LabelFile(manifest.by_entry(found.labels), found.problems)


def _class_ids(project_id: int) -> dict[int, int]:
    """By position, as the library's readers give classes."""
    return dict(enumerate(class_names(project_id))) | {NO_CLASS: STORED_NO_CLASS}


def _offer(segment: Segment, source: Offer.Source, found: LabelFile) -> Offer:
    ids = _class_ids(segment.pool.project_id)
    pairs = ((index, ids[label]) for index, label in found.labels.items())
    return Offer(
        project_id=segment.pool.project_id,
        segment=segment,
        source=source,
        pairs=np.fromiter(pairs, _PAIR).tobytes(),
        counts=Counter(ids[label] for label in found.labels.values()).most_common(),
        problems=found.problems,
    )


@transaction.atomic
def accept_offer(user: User, offer: Offer) -> Job:
    """Accepting it again names the same job, and so undoes no later correction."""
    lock_project(offer.project_id)
    offer.refresh_from_db(fields=["job"])
    if not offer.images:
        raise Conflict(f"The offer has no usable labels. {offer.problems[0]}")
    if offer.job is None or not offer.is_accepted:
        offer.job = start_label_job(user, offer.segment.pool, Task.IMPORT_OFFER, offer_id=offer.pk)
        offer.save(update_fields=["job"])
    record(user, "Accepted an upload's labels", _in_words(offer), offer.project)
    return offer.job


@transaction.atomic
def decline_offer(user: User, offer: Offer) -> None:
    lock_project(offer.project_id)
    offer.refresh_from_db(fields=["job"])
    if offer.is_accepted:
        raise Conflict("These labels have been accepted. Undo their import first.")
    record(user, "Discarded an upload's labels", _in_words(offer), offer.project)
    offer.delete()


def _in_words(offer: Offer) -> str:
    return f"upload {offer.segment.name}, pool {offer.segment.pool.name}"


def changes_of_offer(offer: Offer) -> dict[str, int]:
    """What accepting it now would do: how many images each `Change` would happen to."""
    return changes_of_import(offer.segment.pool, _labels_of(offer))


def import_offer(work: Work, *, offer_id: int, pool_id: int, user_id: int) -> None:
    labels = _labels_of(Offer.objects.get(pk=offer_id))
    store_imported_labels(work, Pool.objects.get(pk=pool_id), labels, user_id=user_id)
    work.report(len(labels), len(labels))


def _labels_of(offer: Offer) -> LabelMap:
    positions = {each: position for position, each in _class_ids(offer.project_id).items()}
    pairs = np.frombuffer(offer.pairs, _PAIR)
    return LabelMap((int(index), positions[class_id]) for index, class_id in pairs)
