"""Cancelling a job, and trying one again."""

from django.db import transaction

from labelapp.accounts.models import User
from labelapp.activity.log import record
from labelapp.errors import Conflict
from labelapp.jobs import services
from labelapp.jobs.models import Job, Lane, Step
from labelapp.jobs.worker import Work
from labelapp.projects.access import lock
from labelapp.ranking.models import Queue
from labelapp.ranking.services import refuse_failed_inputs, rescore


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
        lane=Lane.INFERENCE, handler="labelapp.jobs.control.clean_up", arguments={"ends_as": state}
    )
    Job.objects.filter(pk=job_id).update(error=cause)
    services.advance(job_id)


def clean_up(work: Work, *, ends_as: str, **arguments: object) -> None:
    services.fail(work.job.pk, work.job.error, Job.State(ends_as))


def why_no_retry(job: Job) -> str | None:
    if job.is_active:
        return "It has not ended yet."
    if job.is_scoring:
        if not Queue.objects.filter(job=job).exists():
            return "Its queue has been scored again since, or is deleted."
        return None if job.state != Job.State.DONE or job.warnings else "It succeeded."
    if job.state == Job.State.DONE:
        return "It succeeded."
    if job.cleanup:
        return "What it was given is not kept. Upload the file again, or start it anew."
    return None if job.unfinished_steps else "What it worked on is deleted."


@transaction.atomic
def retry_job(user: User, job: Job) -> Job:
    """Returns the job that goes on from where this one stopped, which may be itself."""
    lock(job.project_id)
    job.refresh_from_db()
    if obstacle := why_no_retry(job):
        raise Conflict(f'"{job.title}" cannot be retried. {obstacle}')
    if job.is_scoring:
        return rescore_queue(user, Queue.objects.get(job=job))
    Step.objects.bulk_create(Step(job=job, **fields) for fields in job.unfinished_steps)
    job.state, job.error, job.ended_at, job.unfinished_steps = Job.State.QUEUED, "", None, []
    job.save()
    services.advance(job.pk)
    record(user, "Retried a job", job.title, job.project)
    return job


@transaction.atomic
def rescore_queue(user: User, queue: Queue) -> Job:
    """Computes what the queue lacks, the optional steps that failed included."""
    lock(queue.project_id)
    queue.refresh_from_db()
    if not queue.job.is_active:
        if queue.model.revision is None or not all(pool.size for pool in queue.scored_pools):
            refuse_failed_inputs(list(queue.job.waits_for.all()))
        # Their warnings are about steps that are now tried again.
        Queue.objects.filter(pk=queue.pk).exclude(retrain_job__state__in=Job.ACTIVE).update(
            retrain_job=None
        )
        [queue.job] = rescore([queue])
    record(user, "Scored a queue again", queue.name, queue.project)
    return queue.job
