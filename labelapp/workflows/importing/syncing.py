"""Syncs a pool with its source. What is new becomes one segment.

A file's row and its entry are stored together. So a sync that was killed, was cancelled or failed
has nothing to undo: the next passes over those files, and completes the same segment.
"""

import numpy as np
from django.conf import settings
from django.db.models import Exists, Max, OuterRef, Q
from django.utils import timezone

from labelapp.base.locks import lock_project
from labelapp.base.places.protocol import CANNOT_BE_READ, Unreachable
from labelapp.base.places.roots import place_at
from labelapp.base.transactions import repeatable
from labelapp.core.jobs.models import Job
from labelapp.core.jobs.worker import Work
from labelapp.core.pools import side_index
from labelapp.core.pools.entries import entries_by_image
from labelapp.core.pools.models import Entry, Offer, Original, Pool, Segment, Source
from labelapp.core.pools.originals import lose
from labelapp.core.pools.packing import insert_rows, note_images
from labelapp.core.pools.proposals import set_proposal
from labelapp.core.pools.selectors import count_duplicates
from labelapp.core.pools.sides import Chooser, choosing_sides, store_sides
from labelapp.core.pools.sources import begin_segment, count_problems, problems_of
from labelapp.core.projects.classes import class_names
from labelapp.core.ranking.models import Queue
from labelapp.workflows.importing import growth
from labelapp.workflows.importing.source_changes import Changes, changes_in
from labelapp.workflows.importing.source_images import Page, page_batches
from labelapp.workflows.importing.source_rows import store_originals
from labelapp.workflows.queues.changed_images import score_returned_images
from labelapp.workflows.queues.services import rescore
from prioritization.archives.limits import check_totals
from prioritization.errors import InputError
from prioritization.exchange.class_folders import folder_proposal
from prioritization.images.entries import PoolImage

_KEYS_AT_ONCE = 900
_WORDS = {"changed": "changed", "missing": "gone", "skipped": "not readable as an image"}


def sync_source(work: Work, *, pool_id: int) -> None:
    source = Source.objects.filter(pool=pool_id, job=work.job).first()
    if source is None:
        raise InputError("A later sync has taken over.")
    pool = Pool.objects.get(pk=pool_id)
    try:
        if not pool.segments.filter(job=work.job, is_complete=True).exists():  # before a crash
            _store_changes(work, source, pool)
    except Unreachable as error:
        raise InputError(f"{error.strerror}. Nothing is lost. Sync again once it can.") from error
    if segment := pool.segments.filter(is_complete=False).first():
        _complete(work, source, segment)
    with work.atomic():
        lock_project(pool.project_id)
        score_returned_images(pool.project_id)
        side_index.request_if_due(pool.project_id)
        stopped = Queue.objects.filter(
            job__state=Job.State.FAILED, job__error__contains=CANNOT_BE_READ
        ).filter(Q(pool=pool) | Q(reference=pool))
        rescore(list(filter(growth.has_its_inputs, stopped)))
        Source.objects.filter(pk=source.pk).update(synced_at=timezone.now())
        Job.objects.filter(pk=work.job.pk).update(warnings=_warnings(source))


def _store_changes(work: Work, source: Source, pool: Pool) -> None:
    place = place_at(source.location)
    changes = changes_in(source, place)
    _lose_outdated(work, source, changes)
    if not len(changes.to_read):
        return
    changes.wait_until_settled()
    done = 0
    with choosing_sides(pool.project_id) as sides:
        for pages in page_batches(work, source, place, changes.to_read):
            _store(work, source, pool, pages, sides)
            done += sum(page.index == 0 for page in pages)
            work.report(done, len(changes.to_read))


def _lose_outdated(work: Work, source: Source, changes: Changes) -> None:
    """Before any file is read, so that one which has only moved is found among them."""
    current = source.originals.filter(state=Original.State.PRESENT)
    for start in range(0, len(changes.outdated), _KEYS_AT_ONCE):
        keys = changes.outdated[start : start + _KEYS_AT_ONCE]
        paths = dict(current.filter(key__in=keys).values_list("key", "path"))
        changed = {key for key, path in paths.items() if changes.to_read.with_key(path, 1)}
        with work.atomic():
            lose(source.pk, changed, Original.State.CHANGED)
            lose(source.pk, set(keys) - changed, Original.State.MISSING)


@repeatable
def _store(work: Work, source: Source, pool: Pool, pages: list[Page], sides: Chooser) -> None:
    images = {
        x.result.digest: (x.result, x.ranges) for x in pages if isinstance(x.result, PoolImage)
    }
    with work.atomic():
        lock_project(pool.project_id)
        plan = sides.plan({digest: image.thumbnail for digest, (image, _) in images.items()})
        ids = note_images(pool.project_id, images)
        store_sides(pool.project_id, plan, ids)
        if entries := store_originals(source, pages, ids):
            begin_segment(pool, work.job)
            start = _end_of(pool)
            check_totals(start + len(entries), 0, settings.POOL_LIMITS)
            rows = [(pool.pk, at, *entry) for at, entry in enumerate(entries, start)]
            insert_rows(Entry, ("pool_id", "index", "file_name", "image_id"), rows)


def _end_of(pool: Pool) -> int:
    """With the entries that do not count yet."""
    return pool.entries.aggregate(last=Max("index", default=-1))["last"] + 1


def _complete(work: Work, source: Source, segment: Segment) -> None:
    pool, stop = segment.pool, _end_of(segment.pool)
    if not stop:
        first = problems_of(source).first()
        example = f" The first file is {first.path}: {first.reason}" if first else ""
        raise InputError(f"The folder or prefix holds no readable images yet.{example}")
    added = pool.entries.filter(index__gte=segment.start)
    copies = entries_by_image(pool, stop).filter(image=OuterRef("image"), pk__lt=OuterRef("pk"))
    duplicates = count_duplicates(pool) + added.filter(Exists(copies)).count()
    names = list(added.order_by("index").values_list("file_name", flat=True))
    offers = []
    if folders := folder_proposal(names, list(class_names(pool.project_id).values())):
        offers = [Offer(project_id=pool.project_id, segment=segment, source=Offer.Source.FOLDERS)]
        set_proposal(offers[0], folders, np.arange(segment.start, stop))
    growth.complete_segment(work, segment, stop - segment.start, duplicates, offers)


def _warnings(source: Source) -> list[str]:
    parts = [f"{n:,} {_WORDS[state]}" for state, n in count_problems(source).items() if n]
    return [f"Files with a problem: {', '.join(parts)}."] if parts else []
