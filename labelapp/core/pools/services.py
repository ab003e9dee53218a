"""Starts the import of a pool, or of more images for one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.files.base import File
from django.db import transaction
from django.db.models import QuerySet

from labelapp.base import files
from labelapp.base.errors import Conflict, clean_line, clean_name
from labelapp.base.invisible import visible
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.pools.models import Pool, Segment
from labelapp.core.projects.access import require, role_of
from labelapp.core.projects.models import Project, Role

# An upload, or a file or folder of the server. Only a management command may give the latter.
Source = File | Path


def upload_pool(
    user: User,
    project: Project,
    upload: Source,
    *,
    name: str = "",
    with_labels: bool = True,
    after: Iterable[Job] = (),
) -> tuple[Pool, Job]:
    name = clean_name(name or visible((upload.name or "")[-200:]), "A pool's name")
    with _stored(upload) as source, transaction.atomic():
        pool = Pool.objects.create(project=project, name=name, created_by=user)
        segment = _start_segment(user, pool, f"Import {name}", source, with_labels, after)
    return pool, segment.job


def add_images(user: User, pool: Pool, upload: Source, *, with_labels: bool = True) -> Segment:
    check_may_add(user, pool)
    with _stored(upload) as source, transaction.atomic():
        lock_project(pool.project_id)
        return _start_segment(user, pool, f"Add images to {pool.title}", source, with_labels)


def may_add(user: User, pool: Pool) -> bool:
    """More images change the figures of everyone's queues on the pool."""
    is_own = pool.created_by_id == user.pk
    return (is_lead(user, pool.project_id) or is_own) and not (
        hasattr(pool, "recipe") or hasattr(pool, "source")
    )


def is_lead(user: User, project_id: int) -> bool:
    return (role_of(user, project_id) or 0) >= Role.LEAD


def check_may_add(user: User, pool: Pool) -> None:
    if not may_add(user, pool):
        require(user, pool.project_id, Role.LEAD)
        if hasattr(pool, "source"):
            raise Conflict("This pool reads a folder or a bucket. Put the files there, and sync.")
        raise Conflict("A stress pool holds only what its recipe made. Upload a new pool.")
    job = first_job(pool)
    if not pool.size and not job.is_active and job.state != Job.State.DONE:
        raise Conflict(f'"{job.title}" did not succeed. Upload the images as a new pool.')


@contextmanager
def _stored(upload: Source) -> Iterator[dict[str, str]]:
    """The arguments by which a job finds it."""
    name = clean_line(upload.name or "upload", "A file's name", 255)
    if isinstance(upload, Path):
        yield {"name": name, "path": str(upload)}
        return
    with files.deleted_on_error() as written:
        written.append(files.save_upload(upload))
        yield {"name": name, "upload": written[0]}


def _start_segment(
    user: User,
    pool: Pool,
    title: str,
    source: dict[str, str],
    with_labels: bool,
    after: Iterable[Job] = (),
) -> Segment:
    job = start_job(
        pool.project_id,
        title,
        [Step(task=Task.IMPORT_SEGMENT)],
        waits_for=[*running_imports(pool), *after],
        cleanup=Task.DISCARD_SEGMENT,
        user_id=user.pk,
        # Labels count in every pool that has the image, so an annotator's are only offered.
        with_labels=with_labels and is_lead(user, pool.project_id),
        **source,
    )
    return Segment.objects.create(
        pool=pool,
        job=job,
        name=source["name"],
        chunk_size=settings.CHUNK_IMAGES,
        is_waiting=pool.segments.exists(),
    )


def running_imports(pool: Pool) -> QuerySet[Job]:
    return Job.objects.filter(segment__pool=pool, state__in=Job.ACTIVE)


def first_job(pool: Pool) -> Job:
    """The job that makes the pool usable. An addition, running or failed, never holds it back."""
    return Job.objects.filter(segment__pool=pool).earliest("id")
