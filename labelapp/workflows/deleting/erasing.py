"""Removes a deleted pool's entries or a deleted project's images, in short transactions."""

import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from django.db import transaction
from django.db.models import (
    Exists,
    Model,
    OuterRef,
    ProtectedError,
    RestrictedError,
)
from django.db.models.functions import Coalesce

from labelapp.base import files
from labelapp.base.locks import lock_jobs, lock_project
from labelapp.core.pools import rendition_cache
from labelapp.core.pools.models import Entry, Image, Original, Pack, Pool, Source
from labelapp.core.pools.unused_images import delete_unused_images
from labelapp.core.projects.models import Project
from labelapp.core.ranking.models import Embedding, EmbeddingPack
from labelapp.workflows.deleting import storage
from labelapp.workflows.deleting.cascade import Cascade
from labelapp.workflows.deleting.models import Deletion

BATCH = 300  # entries or images, for which others wait


def erase(deletion_id: int, seconds: float) -> None:
    """As much as this time allows, and at least one batch."""
    deadline = time.monotonic() + seconds
    while True:
        began = time.monotonic()
        if not _erase_a_batch(deletion_id) or time.monotonic() > deadline:
            return
        # SQLite has no line for its lock, so writers who wait get it only while it lies free.
        time.sleep(min(time.monotonic() - began, 1))


@transaction.atomic
def _erase_a_batch(deletion_id: int) -> bool:
    """Whether more is left."""
    pending = Deletion.objects.filter(pk=deletion_id)
    for project_id in pending.values_list(Coalesce("project", "pool__project"), flat=True):
        lock_project(project_id)
    deletion = pending.first()  # again, since another process may have finished it meanwhile
    if deletion and deletion.pool:
        return _erase_entries(deletion.pool)
    return bool(deletion and deletion.project and _erase_images(deletion.project))


def _erase_entries(pool: Pool) -> bool:
    batch = dict(pool.entries.order_by("index").values_list("id", "image")[:BATCH])
    Entry.objects.filter(pk__in=batch).delete()
    delete_unused_images(list(batch.values()))
    if len(batch) < BATCH:
        delete_empty_packs(pool.project_id)
        pool.delete()
    return len(batch) == BATCH


def _erase_images(project: Project) -> bool:
    batch = list(Image.objects.filter(project=project).only("pk")[:BATCH])
    rendition_cache.erase_on_commit(image.pk for image in batch)
    paths = delete_with_protectors(batch) if batch else []
    if len(batch) < BATCH:
        paths += delete_with_protectors([project])
    transaction.on_commit(partial(storage.remove, paths))
    return len(batch) == BATCH


def delete_with_protectors(rows: Sequence[Model]) -> list[str]:
    """Answers protect their images and classes. Nothing crosses projects, so they can go first."""
    paths = []
    while True:
        try:
            cascade = Cascade(rows)
        except (ProtectedError, RestrictedError) as error:
            by_kind = defaultdict(list)
            for protector in error.args[1]:
                by_kind[type(protector)].append(protector)
            for protectors in by_kind.values():
                paths += delete_with_protectors(protectors)
        else:
            paths += cascade.paths()
            cascade.delete()
            return paths


@transaction.atomic
def delete_empty_packs(project_id: int) -> None:
    """And the rows of deleted pools' sources from which no image is read any more."""
    lock_jobs(project_id)
    for kind, content in ((Pack, Image), (EmbeddingPack, Embedding)):
        is_filled = Exists(content.objects.filter(pack=OuterRef("pk")))
        empty = kind.objects.filter(~is_filled, project_id=project_id)
        files.delete_on_commit(*empty.values_list("file", flat=True))
        empty.delete()
    is_read = Exists(Original.objects.filter(source=OuterRef("pk"), image__isnull=False))
    Source.objects.filter(~is_read, project_id=project_id, pool=None).delete()
