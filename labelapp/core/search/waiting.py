"""What a search says while a job is at work for it, and after that job has failed."""

from datetime import timedelta

from django.utils import timezone

from labelapp.base.errors import Conflict
from labelapp.core.jobs.models import Job
from prioritization.errors import InputError

# For this long a failure is reported, so that whoever waited hears of it. Then it is tried again.
FAILURE_STANDS = timedelta(minutes=1)


class Preparing(Conflict):
    def __init__(self, job: Job) -> None:
        super().__init__(f"The search is being prepared, by job {job.pk}. Ask again shortly.")
        self.job = job


def under_way(job: Job | None) -> Job | None:
    """The job, if it is active, or None if a new one may start. A new failure is an InputError."""
    if job is None or job.is_active:
        return job
    is_recent = job.ended_at and timezone.now() - job.ended_at < FAILURE_STANDS
    if job.state != Job.State.DONE and is_recent:
        raise InputError(f"The search could not be prepared. {job.error} Try again in a minute.")
    return None
