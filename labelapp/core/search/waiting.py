"""What a search says while a job is at work for it, and after that job has failed."""

from labelapp.base.errors import Conflict
from labelapp.core.jobs.failures import refuse_recent_failure
from labelapp.core.jobs.models import Job


class Preparing(Conflict):
    def __init__(self, job: Job) -> None:
        super().__init__(f"The search is being prepared, by job {job.pk}. Ask again shortly.")
        self.job = job


def under_way(job: Job | None) -> Job | None:
    """The job, if it is active, or None if a new one may start. A new failure is an InputError."""
    refuse_recent_failure(job, "The search could not be prepared.")
    return job if job and job.is_active else None
