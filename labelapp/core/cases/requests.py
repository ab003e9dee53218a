"""Asks a ranking worker to go over a queue's stored signals."""

from django.db import transaction

from labelapp.base.locks import lock_project
from labelapp.core.cases.models import Grouping, Suspicion
from labelapp.core.jobs.models import Job, Step
from labelapp.core.jobs.services import start_job
from labelapp.core.ranking.models import Queue


def ranking_of(queue: Queue) -> str:
    """It changes with each retrain, also with one that keeps the earlier ranker."""
    return f"{queue.ranker_id} {queue.retrain_job_id}"


@transaction.atomic
def request_result(kind: type[Grouping | Suspicion], queue: Queue, task: str, title: str) -> Job:
    """The job that is at work on it, or else a new one."""
    lock_project(queue.project_id)
    stored, _ = kind.objects.get_or_create(queue=queue)
    last = stored.job
    if last and last.is_active:
        return last
    step = Step(task=task, turn=1)  # A retrain that is waiting goes first.
    job = start_job(queue.project_id, title, [step], queue_id=queue.pk)
    kind.objects.filter(pk=stored.pk).update(job=job)
    if last:
        last.delete()  # or they would fill the list of jobs
    return job
