"""Cancelling a job."""

from django.db import transaction

from labelapp.base.errors import Conflict
from labelapp.base.request_state import nothing_to_record
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.jobs import services
from labelapp.core.jobs.models import Job, Step


@transaction.atomic
def cancel_job(user: User, job: Job) -> None:
    job = services.locked_job(job.pk)
    if job.state in (Job.State.DONE, Job.State.FAILED):
        raise Conflict(f'"{job.title}" has ended already.')
    if job.state == Job.State.CANCELLED or job.is_cleaning_up:
        nothing_to_record()
        return
    cancel(job.pk, f"Cancelled by {user.username}.")
    record(user, "Cancelled a job", job.title, job.project)


def cancel(job_id: int, cause: str) -> None:
    abort(job_id, cause, Job.State.CANCELLED)


@transaction.atomic
def abort(job_id: int, cause: str, state: Job.State) -> None:
    """From now on no step of the job can commit.

    If it has leftovers, it ends once a worker has removed them: a cleanup may need a worker's
    libraries, and like a failure it must come after the jobs that this one waits for.
    """
    job = services.locked_job(job_id)
    if not job.is_active or (job.is_cleaning_up and state == Job.State.CANCELLED):
        return
    if not job.cleanup or job.is_cleaning_up:  # The clean-up itself may be what passed a limit.
        services.stop(job_id, cause, state)
        return
    job.steps.all().delete()
    services.add_steps(job, [Step(task=job.cleanup, arguments={"ends_as": state})])
    Job.objects.filter(pk=job_id).update(error=cause)
    services.advance(job_id)
