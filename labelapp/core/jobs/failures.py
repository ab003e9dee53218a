"""Tells whoever waits for a job that it has failed. That is no Conflict, or they would wait on."""

from datetime import timedelta

from django.utils import timezone

from labelapp.core.jobs.models import Job
from prioritization.errors import InputError

# For work that a GET starts. Its failure is reported for this long, and then it is tried again.
FAILURE_STANDS = timedelta(minutes=1)


def refuse_failure(job: Job | None, what: str) -> None:
    if job and _has_failed(job):
        raise InputError(f"{what} {_cause(job)}")


def has_just_failed(job: Job) -> bool:
    is_recent = job.ended_at is not None and timezone.now() - job.ended_at < FAILURE_STANDS
    return is_recent and _has_failed(job)


def refuse_recent_failure(job: Job | None, what: str) -> None:
    if job and has_just_failed(job):
        raise InputError(f"{what} {_cause(job)} Try again in a minute.")


def _has_failed(job: Job) -> bool:
    return job.state in (Job.State.FAILED, Job.State.CANCELLED)


def _cause(job: Job) -> str:
    return job.error or "The job was cancelled."
