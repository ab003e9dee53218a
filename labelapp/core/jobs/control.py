"""Cancelling a job, and trying one again."""

from django.db import transaction

from labelapp.base.errors import Conflict
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.jobs import services
from labelapp.core.jobs.models import Job, Lane
from labelapp.core.jobs.worker import Work


@transaction.atomic
def cancel_job(user: User, job: Job) -> None:
    job.refresh_from_db()
    if job.state in (Job.State.DONE, Job.State.FAILED):
        raise Conflict(f'"{job.title}" has ended already.')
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
    job = Job.objects.select_for_update().get(pk=job_id)
    if not job.is_active or (job.is_cleaning_up and state == Job.State.CANCELLED):
        return
    if not job.cleanup or job.is_cleaning_up:  # The clean-up itself may be what passed a limit.
        services.stop(job_id, cause, state)
        return
    job.steps.all().delete()
    job.steps.create(
        lane=Lane.INFERENCE,
        handler="labelapp.core.jobs.control.clean_up",
        arguments={"ends_as": state},
    )
    Job.objects.filter(pk=job_id).update(error=cause)
    services.advance(job_id)


def clean_up(work: Work, *, ends_as: str, **arguments: object) -> None:
    services.fail(work.job.pk, work.job.error, Job.State(ends_as))
