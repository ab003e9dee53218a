"""Turns an upload into a segment, in short transactions so that labelling goes on meanwhile."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from django.conf import settings
from django.db import transaction

from labelapp.base import files
from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.jobs.models import Job
from labelapp.core.jobs.running_steps import restart_clock
from labelapp.core.jobs.services import refuse_failed_inputs
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.models import Entry, Image, Pack, Pool, Rejection, Segment
from labelapp.core.pools.packing import insert_rows, store_images
from labelapp.core.pools.services import first_job
from labelapp.core.pools.sides import Chooser, choosing_sides, store_sides
from labelapp.core.pools.unused_images import delete_unused_images
from labelapp.core.projects.classes import class_names
from labelapp.workflows.importing import growth
from labelapp.workflows.importing.finding_offers import find_offers
from labelapp.workflows.importing.labels import store_imported_labels, warn, warn_of_kept_labels
from labelapp.workflows.importing.manifest import Manifest
from prioritization.errors import InputError
from prioritization.exchange.guessed_names import encoding_warning
from prioritization.images.pools import PoolImage, PoolReader, Rejected, open_pool

PACK_FILES = 1024
PACK_BYTES = 32 * 2**20


def import_segment(
    work: Work, *, name: str, user_id: int, with_labels: bool, upload: str = "", path: str = ""
) -> None:
    """Reads an `upload` from file storage, or a `path` of the server, which is left untouched."""
    segment = Segment.objects.select_related("pool").get(job=work.job)
    if segment.is_waiting:
        _begin_addition(work, segment)
    manifest = Manifest(list(class_names(segment.pool.project_id).values()), with_labels)
    with (
        files.local_path(upload) if upload else nullcontext(Path(path)) as source,
        open_pool(source, settings.POOL_LIMITS, name=name) as reader,
    ):
        reader.still_working = restart_clock
        with choosing_sides(segment.pool.project_id) as sides:
            _store_all(work, segment, reader, manifest, sides)
        if warning := encoding_warning(reader.source, manifest.classes):
            warn(work.job, warning)
        offers = find_offers(segment, manifest, reader)
    if with_labels and manifest.question:
        warn(work.job, f"{manifest.question} The labels wait among the pool's offers.")
    if not segment.is_complete:
        growth.finish_segment(work, segment, manifest.added, offers)
    labels = manifest.labels if with_labels else {}
    store_imported_labels(work, segment.pool, labels, user_id=user_id)
    work.spent_files.append(upload)


def _begin_addition(work: Work, segment: Segment) -> None:
    """Additions run one after another, so each starts where the pool now ends."""
    refuse_failed_inputs([first_job(segment.pool)])
    # Rows that an earlier job's cleanup missed would be taken for this one's own.
    _discard_unfinished(segment, work.atomic)
    segment.start, segment.is_waiting = segment.pool.size, False
    with work.atomic():
        segment.save(update_fields=["start", "is_waiting"])


def _store_all(
    work: Work, segment: Segment, reader: PoolReader, manifest: Manifest, sides: Chooser
) -> None:
    # After a crash the file is read again, and the rows that were committed are passed over.
    entries = segment.pool.entries
    stored = entries.filter(index__gte=segment.start).count() + segment.rejections.count()
    seen = 0
    work.report(stored, reader.total)
    for batch in _batches(reader):
        repeats = growth.already_imported(
            segment, [file for file in batch if isinstance(file, PoolImage)]
        )
        images: dict[int, PoolImage] = {}
        passed_over: dict[int, PoolImage] = {}
        rejected = []
        for file in batch:
            seen += 1
            if isinstance(file, PoolImage) and file.file_name in repeats:
                manifest.note(file, repeats[file.file_name])
                file = Rejected(file.file_name, "The pool already has this file.")
            if isinstance(file, Rejected):
                rejected += [file] if seen > stored else []
            else:
                index = segment.start + manifest.added
                manifest.note(file, index)
                manifest.added += 1
                (images if seen > stored else passed_over)[index] = file
        _check_unchanged(segment, passed_over)
        if seen > stored:
            _store(work, segment, images, rejected, sides)
            work.report(seen, reader.total)


def _check_unchanged(segment: Segment, images: dict[int, PoolImage]) -> None:
    """A server folder can change before a job resumes, and its labels would then shift."""
    if not images:
        return
    entries = segment.pool.entries.filter(index__range=(min(images), max(images)))
    found = {row[0]: row[1:] for row in entries.values_list("index", "file_name", "image__digest")}
    moved = segment.start + segment.moved
    if found != {
        at: ((segment.folder if at < moved else "") + each.file_name, each.digest)
        for at, each in images.items()
    }:
        raise InputError(growth.CHANGED)


def _batches(reader: Iterable[PoolImage | Rejected]) -> Iterator[list[PoolImage | Rejected]]:
    batch: list[PoolImage | Rejected] = []
    size = 0
    for file in reader:
        batch.append(file)
        size += len(file.data) if isinstance(file, PoolImage) else 0
        if len(batch) == PACK_FILES or size >= PACK_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _store(
    work: Work,
    segment: Segment,
    images: dict[int, PoolImage],
    rejected: list[Rejected],
    sides: Chooser,
) -> None:
    project_id = segment.pool.project_id
    by_digest = {file.digest: file for file in images.values()}

    @repeatable
    def store(written: list[str]) -> None:
        with work.atomic():
            lock_project(project_id)
            plan = sides.plan({digest: file.thumbnail for digest, file in by_digest.items()})
            ids = store_images(project_id, by_digest, written)
            store_sides(project_id, plan, ids)
            insert_rows(
                Entry,
                ("pool_id", "index", "file_name", "image_id"),
                [(segment.pool_id, at, x.file_name, ids[x.digest]) for at, x in images.items()],
            )
            Rejection.objects.bulk_create(
                Rejection(segment=segment, file_name=file.file_name, reason=file.reason)
                for file in rejected
            )

    with files.deleted_on_error() as written:
        store(written)


def discard_segment(job: Job) -> None:
    discard_entries(job)
    warn_of_kept_labels(job)
    files.delete_on_commit(job.arguments.get("upload", ""))


def discard_entries(job: Job) -> None:
    """Remove what a failed job stored in its segment. Rejections stay, to explain it."""
    segment = Segment.objects.get(job=job)
    if not segment.is_waiting:
        _discard_unfinished(segment, transaction.atomic)


def _discard_unfinished(segment: Segment, atomic: Callable[[], AbstractContextManager]) -> None:
    """The entries past the pool's end, unless a later addition has begun to store its own."""
    later = Segment.objects.filter(pool_id=segment.pool_id, pk__gt=segment.pk, is_waiting=False)
    entries = Entry.objects.filter(pool_id=segment.pool_id)
    while True:
        with atomic():
            lock_project(segment.pool.project_id)
            size = Pool.objects.get(pk=segment.pool_id).size
            rows = list(entries.filter(index__gte=size).values_list("id", "image")[:500])
            if not rows or later.exists():
                return
            Entry.objects.filter(pk__in=[entry for entry, _ in rows]).delete()
            images = [image for _, image in rows]
            packs = set(Image.objects.filter(pk__in=images).values_list("pack", flat=True))
            delete_unused_images(images)
            empty = Pack.objects.filter(pk__in=packs, images=None)
            files.delete_on_commit(*empty.values_list("file", flat=True))
            empty.delete()
