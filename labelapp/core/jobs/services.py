"""A job's life in the database. The rows are the truth, so a lost message loses nothing.

Each function takes `lock_jobs` before it reads what it will change.
"""

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F, Min
from django.dispatch import Signal
from django.utils import timezone

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_jobs
from labelapp.core.jobs import clock, dispatch
from labelapp.core.jobs.models import LANE_OF, Job, Step, Worker

logger = logging.getLogger(__name__)

# Sent with `job`, in the transaction that ends it. Features listen, as jobs cannot import them.
job_ended = Signal()

_RESUMED_FIELDS = ("task", "arguments", "phase", "weight", "turn", "if_it_fails", "extra_seconds")


@transaction.atomic
def start_job(
    project_id: int,
    title: str,
    steps: Sequence[Step],
    *,
    waits_for: Iterable[Job] = (),
    cleanup: str = "",
    **arguments: Any,
) -> Job:
    lock_jobs(project_id)
    job = Job.objects.create(
        project_id=project_id,
        title=title,
        cleanup=cleanup,
        arguments=arguments,
        first_task=steps[0].task if steps else "",
        first_arguments=steps[0].arguments if steps else {},
    )
    _log_on_commit(job)
    job.waits_for.set(waits_for)
    add_steps(job, steps)
    advance(job.pk)
    return job


@transaction.atomic
def add_steps(job: Job, steps: Sequence[Step]) -> None:
    lock_jobs(job.project_id)
    _store(job, steps)
    Job.objects.filter(pk=job.pk).update(total=F("total") + sum(step.weight for step in steps))


@transaction.atomic
def resume(job_id: int) -> None:
    """Give a job that stopped the steps that it had left."""
    job = locked_job(job_id)
    _store(job, [Step(**fields) for fields in job.unfinished_steps])
    job.state, job.error, job.ended_at, job.unfinished_steps = Job.State.QUEUED, "", None, []
    job.current_pass = None  # Its pace would count the time that it stood still.
    job.save(update_fields=["state", "error", "ended_at", "unfinished_steps", "current_pass"])
    advance(job_id)


def _store(job: Job, steps: Sequence[Step]) -> None:
    for step in steps:
        step.job, step.lane = job, LANE_OF[step.task]
    Step.objects.bulk_create(steps)


def locked_job(job_id: int) -> Job:
    """The job as it is now, and as it stays until the transaction ends."""
    lock_jobs(Job.objects.values_list("project", flat=True).get(pk=job_id))
    return Job.objects.get(pk=job_id)


@transaction.atomic
def advance(job_id: int) -> None:
    """Open the job's next phase, or end the job when it has none."""
    job = locked_job(job_id)
    if not job.is_active or job.waits_for.filter(state__in=Job.ACTIVE).exists():
        return
    phase = job.steps.aggregate(first=Min("phase"))["first"]
    if phase is None:
        _end(job, Job.State.DONE)
        return
    opening = job.steps.filter(phase=phase, available_at=None)
    if lanes := set(opening.values_list("lane", flat=True)):
        opening.update(available_at=clock.now())
    for lane in lanes:
        transaction.on_commit(partial(dispatch.send_next_steps, lane))


@transaction.atomic
def release_dependants(job: Job) -> None:
    """The jobs that wait for this one need none of its remaining steps."""
    lock_jobs(job.project_id)
    waiting = list(job.dependants.values_list("pk", flat=True))
    job.dependants.clear()
    for dependant in waiting:
        advance(dependant)


@transaction.atomic
def stop(job_id: int, error: str, state: Job.State) -> None:
    """End the job unfinished, with no cleaning up."""
    job = locked_job(job_id)
    if job.is_active:
        job.error = _storable(error)
        if not job.cleanup:
            job.unfinished_steps = list(job.steps.order_by("id").values(*_RESUMED_FIELDS))
        _end(job, state)


@transaction.atomic
def do_without(step: Step, error: str) -> None:
    """Drop an optional step and its fellows, and go on with a warning."""
    job = locked_job(step.job_id)
    dropped = job.steps.filter(if_it_fails=step.if_it_fails)
    job.done += sum(dropped.values_list("weight", flat=True))
    job.warnings.append(_storable(f"{step.if_it_fails} {error}"))
    job.save(update_fields=["done", "warnings"])
    dropped.delete()
    advance(job.pk)


def _storable(error: str) -> str:
    # It may quote an upload, and a database refuses NULs and lone surrogates.
    return error.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def _end(job: Job, state: Job.State) -> None:
    job.steps.all().delete()
    job.state, job.ended_at = state, timezone.now()
    if state == Job.State.DONE:
        job.done = job.total = max(job.total, 1)
    job.save(update_fields=["state", "ended_at", "done", "total", "error", "unfinished_steps"])
    _log_on_commit(job)
    job_ended.send(Job, job=job)
    for dependant in job.dependants.values_list("pk", flat=True):
        advance(dependant)


def _log_on_commit(job: Job) -> None:
    fields = {"job_id": job.pk, "project_id": job.project_id}
    transaction.on_commit(partial(logger.info, "Job %s is %s", job.pk, job.state, extra=fields))


def release_held_steps(workers: Sequence[str]) -> None:
    """For workers that are known to have stopped: another, or the next start, resumes at once."""
    held = Step.objects.filter(worker__in=workers).exclude(owner=None)
    for pk in list(held.values_list("pk", flat=True)):  # One row at a time cannot deadlock.
        held.filter(pk=pk).hand_back()
    Worker.objects.filter(name__in=workers).delete()


def refuse_failed_inputs(jobs: list[Job]) -> None:
    for job in jobs:
        if not job.is_active and job.state != Job.State.DONE:
            raise Conflict(f'"{job.title}" did not succeed. {job.error}')
