"""Points a pool at a folder or a bucket's prefix, and starts its syncs."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from labelapp.base.errors import Conflict, clean_name
from labelapp.base.invisible import visible
from labelapp.base.locks import lock_project
from labelapp.base.places.roots import clean_location
from labelapp.core.accounts.models import User
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.pools.models import Original, Pool, Segment, Source
from labelapp.core.projects.models import Project
from prioritization.errors import InputError

LEAST_MINUTES, MOST_MINUTES = 5, 31 * 24 * 60
PROBLEMS = (*Original.LOST, Original.State.SKIPPED)


def create_pool(
    user: User, project: Project, location: str, *, name: str = "", sync_minutes: int | None = None
) -> tuple[Pool, Job]:
    _check_schedule(sync_minutes)
    location = clean_location(location)
    name = clean_name(name or visible(location.rpartition("/")[2][-200:]), "A pool's name")
    with transaction.atomic():
        pool = Pool.objects.create(project=project, name=name, created_by=user)
        Source.objects.create(
            project=project, pool=pool, location=location, sync_minutes=sync_minutes
        )
        job = request_sync(pool)
        begin_segment(pool, job)  # Its job is the one for which a new queue waits.
    return pool, job


def source_of(pool: Pool) -> Source:
    if source := Source.objects.filter(pool=pool).select_related("job").first():
        return source
    raise Conflict(f"{pool.title} was uploaded, so it has no folder or bucket to sync with.")


def change(source: Source, **changes: Any) -> None:
    """Its `sync_minutes` or its `location`. Images are known by content, so none is mistaken."""
    _check_schedule(changes.get("sync_minutes"))
    if changes.get("location", source.location) != source.location:
        changes["location"] = clean_location(changes["location"])
    for name, value in changes.items():
        setattr(source, name, value)
    source.save(update_fields=changes)


@transaction.atomic
def request_sync(pool: Pool) -> Job:
    """The sync that is under way, or else a new one. It goes on where an unfinished one stopped."""
    lock_project(pool.project_id)
    source = source_of(pool)
    if source.job and source.job.is_active:
        return source.job
    step = Step(task=Task.SYNC_SOURCE)
    job = start_job(pool.project_id, f"Sync {pool.title}", [step], pool_id=pool.pk)
    Source.objects.filter(pk=source.pk).update(job=job)
    pool.segments.filter(is_complete=False).update(job=job)
    return job


def begin_segment(pool: Pool, job: Job) -> Segment:
    """The one of this sync, which it makes once it has an entry to add."""
    fields = {"start": pool.size, "name": "Sync", "chunk_size": settings.CHUNK_IMAGES}
    return Segment.objects.get_or_create(pool=pool, job=job, defaults=fields)[0]


def sync_those_due() -> None:
    sources = Source.objects.filter(sync_minutes__isnull=False, project__archived_at=None)
    for source in sources.exclude(job__state__in=Job.ACTIVE).select_related("pool", "job"):
        pause = timedelta(minutes=source.sync_minutes or 0)
        if source.pool and (not source.job or source.job.created_at + pause <= timezone.now()):
            request_sync(source.pool)


def problems_of(source: Source) -> QuerySet[Original]:
    """Images whose file has changed or gone, and then the files that are no images."""
    return source.originals.filter(state__in=PROBLEMS).order_by("state", "path", "id")


def count_problems(source: Source) -> dict[str, int]:
    counts = dict(problems_of(source).order_by().values_list("state").annotate(Count("id")))
    return {state.value: counts.get(state, 0) for state in PROBLEMS}


def _check_schedule(minutes: int | None) -> None:
    if minutes is not None and not LEAST_MINUTES <= minutes <= MOST_MINUTES:
        raise InputError(
            f"A pool can sync every {LEAST_MINUTES} to {MOST_MINUTES:,} minutes, or on request."
        )
