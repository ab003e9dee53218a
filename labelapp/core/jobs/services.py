"""A job's life in the database. Celery messages only wake workers, so losing one loses nothing."""

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from celery.utils.nodenames import worker_direct
from django.db import Error, transaction
from django.db.models import F, Min
from django.dispatch import Signal
from django.utils import timezone
from django.utils.module_loading import import_string

from labelapp.base import request_state
from labelapp.base.errors import Conflict
from labelapp.core.jobs import clock, messages, presence
from labelapp.core.jobs.models import Job, Step, Worker

logger = logging.getLogger(__name__)

# Sent with `job`, in the transaction that ends it. Features listen, as jobs cannot import them.
job_ended = Signal()

_RESUMED_FIELDS = (
    "lane",
    "handler",
    "arguments",
    "phase",
    "weight",
    "turn",
    "if_it_fails",
    "extra_seconds",
)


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
    job = Job.objects.create(
        project_id=project_id,
        title=title,
        cleanup=cleanup,
        arguments=arguments,
        first_step={"handler": steps[0].handler, "arguments": steps[0].arguments} if steps else {},
    )
    request_state.current().jobs_started.append(title)
    _log_on_commit(job)
    job.waits_for.set(waits_for)
    add_steps(job, steps)
    advance(job.pk)
    return job


def add_steps(job: Job, steps: Sequence[Step]) -> None:
    for step in steps:
        step.job = job
    Step.objects.bulk_create(steps)
    Job.objects.filter(pk=job.pk).update(total=F("total") + sum(step.weight for step in steps))


@transaction.atomic
def advance(job_id: int) -> None:
    """Open the job's next phase, or end the job when it has none."""
    job = Job.objects.select_for_update().get(pk=job_id)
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
        transaction.on_commit(partial(wake, lane))


@transaction.atomic
def release_dependants(job: Job) -> None:
    """The jobs that wait for this one need none of its remaining steps."""
    waiting = list(job.dependants.values_list("pk", flat=True))
    job.dependants.clear()
    for dependant in waiting:
        advance(dependant)


def fail(job_id: int, error: str, state: Job.State = Job.State.FAILED) -> None:
    job = Job.objects.get(pk=job_id)
    # First, so that a failed job never has leftovers, even if this process dies in between.
    if job.is_active and job.cleanup:
        import_string(job.cleanup)(job)
    stop(job_id, error, state)


@transaction.atomic
def stop(job_id: int, error: str, state: Job.State) -> None:
    """End the job unfinished, with no cleaning up."""
    job = Job.objects.select_for_update().get(pk=job_id)
    if job.is_active:
        job.error = _storable(error)
        if not job.cleanup:
            job.unfinished_steps = list(job.steps.order_by("id").values(*_RESUMED_FIELDS))
        _end(job, state)


@transaction.atomic
def do_without(step: Step, error: str) -> None:
    """Drop an optional step and its fellows, and go on with a warning."""
    job = Job.objects.select_for_update().get(pk=step.job_id)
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
    job.save()
    _log_on_commit(job)
    job_ended.send(Job, job=job)
    for dependant in job.dependants.values_list("pk", flat=True):
        advance(dependant)


def _log_on_commit(job: Job) -> None:
    fields = {"job_id": job.pk, "project_id": job.project_id}
    transaction.on_commit(partial(logger.info, "Job %s is %s", job.pk, job.state, extra=fields))


def wake(lane: str) -> None:
    """Every worker of the lane. A busy one takes messages too, so each is sent its own."""
    try:
        names = presence.live_names(lane)
    except Error:  # The job is committed, so its request must not fail now.
        names = []
    for queue in map(worker_direct, names) if len(names) > 1 else [lane]:
        messages.send(lane, queue)


@transaction.atomic
def release_held_steps(workers: Sequence[str]) -> None:
    """For workers that are known to have stopped: another, or the next start, resumes at once."""
    held = Step.objects.filter(worker__in=workers).exclude(owner=None)
    for lane in set(held.values_list("lane", flat=True)):
        transaction.on_commit(partial(wake, lane))
    held.update(owner=None, available_at=clock.now(), attempts=F("attempts") - 1)
    Worker.objects.filter(name__in=workers).delete()


def refuse_failed_inputs(jobs: list[Job]) -> None:
    for job in jobs:
        if not job.is_active and job.state != Job.State.DONE:
            raise Conflict(f'"{job.title}" did not succeed. {job.error}')
