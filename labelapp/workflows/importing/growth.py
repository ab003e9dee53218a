"""Joins a segment to its pool, in which every name must go on meaning one image."""

import time
from collections.abc import Sequence
from itertools import count

from django.db.models import F, Q, TextField, Value
from django.db.models.functions import Concat

from labelapp.base.locks import lock_project
from labelapp.core.jobs.models import Job
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.models import Entry, Image, Offer, Pool, Segment
from labelapp.core.pools.selectors import duplicates_among
from labelapp.core.pools.sides import request_sides
from labelapp.core.ranking.models import Queue
from labelapp.workflows.queues.changed_images import score_returned_images
from labelapp.workflows.queues.services import rescore
from prioritization.errors import InputError
from prioritization.images.entries import file_of_page
from prioritization.images.pools import PoolImage

NAMES_PER_TRANSACTION = 10_000
_PAUSE_SECONDS = 0.1  # as long as a writer that waits for SQLite sleeps between its tries
CHANGED = "The files changed while they were being imported. Import them again."


def already_imported(segment: Segment, images: Sequence[PoolImage]) -> dict[str, int]:
    """The entry index, by name, of each file that an earlier upload had with the same bytes.

    Earlier releases stored a file's first page alone, under the name of the file.
    """
    if not segment.start:
        return {}
    earlier = segment.pool.segments.filter(is_complete=True, start__lt=segment.start)
    folders = {"", *earlier.values_list("folder", flat=True)}
    copies = Image.objects.filter(
        project_id=segment.pool.project_id, digest__in={each.digest for each in images}
    )
    # By image alone: with the pool in the filter, the database reads the whole pool each time.
    rows = Entry.objects.filter(image__in=copies).values_list(
        "pool", "index", "file_name", "image__digest"
    )
    known = {
        (name, digest): index
        for pool_id, index, name, digest in rows
        if pool_id == segment.pool_id and index < segment.start
    }
    return {
        each.file_name: known[key]
        for each in images
        for folder in sorted(folders)
        for name in filter(None, (file_of_page(each.file_name), each.file_name))
        if (key := (folder + name, each.digest)) in known
    }


def finish_segment(work: Work, segment: Segment, size: int, offers: Sequence[Offer]) -> None:
    if not size:
        raise InputError(
            "The pool already has every image of this upload, so nothing was added. If it brings "
            "labels, import it as a label file."
        )
    pool = segment.pool
    # Whatever grows with the pool is done first, as nobody can answer during the transaction.
    if pool.entries.filter(index__gte=segment.start).count() != size:
        raise InputError(CHANGED)
    _move_if_names_are_taken(work, segment, size)
    duplicates = duplicates_among(pool.entries.all(), segment.start + size)
    complete_segment(work, segment, size, duplicates, offers)


def complete_segment(
    work: Work, segment: Segment, size: int, duplicates: int, offers: Sequence[Offer]
) -> None:
    """One transaction makes the entries count and has their queues scored again."""
    pool = segment.pool
    with work.atomic():
        lock_project(pool.project_id)
        Segment.objects.filter(pk=segment.pk).update(
            size=size, duplicates=duplicates, is_complete=True
        )
        Pool.objects.filter(pk=pool.pk).update(size=segment.start + size)
        Offer.objects.bulk_create(offers)
        if segment.is_older:  # An earlier release began it.
            request_sides(pool.project_id)
        score_returned_images(pool.project_id)
        if segment.start:  # The queues of a new pool are waiting for this job already.
            queues = Queue.objects.filter(Q(pool=pool) | Q(reference=pool))
            rescore(list(filter(has_its_inputs, queues)))


def has_its_inputs(queue: Queue) -> bool:
    """A queue without them has failed, or has yet to plan its scoring and will see this segment."""
    return queue.model.revision is not None and all(pool.size for pool in queue.scored_pools)


def _move_if_names_are_taken(work: Work, segment: Segment, size: int) -> None:
    row = Segment.objects.filter(pk=segment.pk)
    folder = segment.folder  # chosen before a crash
    if not folder:
        folder, warnings = _folder_for(segment)
        if not folder:
            return
        with work.atomic():
            row.update(folder=folder)
            Job.objects.filter(pk=work.job.pk).update(warnings=warnings)
    for done in range(segment.moved, size, NAMES_PER_TRANSACTION):
        moved = min(done + NAMES_PER_TRANSACTION, size)
        with work.atomic():
            segment.pool.entries.filter(
                index__gte=segment.start + done, index__lt=segment.start + moved
            ).update(file_name=Concat(Value(folder), F("file_name"), output_field=TextField()))
            row.update(moved=moved)
        time.sleep(_PAUSE_SECONDS if moved < size else 0)


def _folder_for(segment: Segment) -> tuple[str, list[str]]:
    """All of an upload moves if any of its names is taken, so that its paths stay together."""
    if not segment.start:
        return "", []
    entries = segment.pool.entries
    earlier = entries.filter(index__lt=segment.start)
    taken = entries.filter(index__gte=segment.start, file_name__in=earlier.values("file_name"))
    example = taken.order_by("index").first()
    if example is None:
        return "", []
    first = segment.pool.segments.filter(is_complete=True).count() + 1
    folders = (f"upload-{number}/" for number in count(first))
    folder = next(
        each for each in folders if not earlier.filter(file_name__startswith=each).exists()
    )
    warning = (
        f"The pool had other images under {taken.count():,} of these names, such as "
        f"{example.file_name!r}. Every name of this upload now starts with {folder}"
    )
    return folder, [warning]
