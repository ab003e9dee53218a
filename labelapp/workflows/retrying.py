"""Tries a job again from where it stopped."""

from django.db import transaction

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.base.request_state import nothing_to_record
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.jobs import services
from labelapp.core.jobs.models import Job
from labelapp.core.jobs.services import refuse_failed_inputs
from labelapp.core.ranking.models import Queue
from labelapp.workflows.queues.services import rescore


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
    lock_project(job.project_id)
    job.refresh_from_db()
    if obstacle := why_no_retry(job):
        raise Conflict(f'"{job.title}" cannot be retried. {obstacle}')
    if job.is_scoring:
        return rescore_queue(user, Queue.objects.get(job=job))
    services.resume(job.pk)
    job.refresh_from_db()
    record(user, "Retried a job", job.title, job.project)
    return job


@transaction.atomic
def rescore_queue(user: User, queue: Queue) -> Job:
    """Computes what the queue lacks, the optional steps that failed included."""
    lock_project(queue.project_id)
    queue.refresh_from_db()
    if queue.job.is_active:
        nothing_to_record()
        return queue.job
    if queue.model.revision is None or not all(pool.size for pool in queue.scored_pools):
        refuse_failed_inputs(list(queue.job.waits_for.all()))
    # Their warnings are about steps that are now tried again.
    Queue.objects.filter(pk=queue.pk).exclude(retrain_job__state__in=Job.ACTIVE).update(
        retrain_job=None
    )
    [queue.job] = rescore([queue])
    record(user, "Scored a queue again", queue.name, queue.project)
    return queue.job
