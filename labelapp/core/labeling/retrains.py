"""Asks for a queue to be ranked again once it has new labels."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from labelapp.base.locks import lock_jobs
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import refuse_failed_inputs, start_job
from labelapp.core.labeling.models import Answer, Purpose, QueueSettings, Tally
from labelapp.core.labeling.selectors import last_answer_id
from labelapp.core.pools.entries import entries_by_image
from labelapp.core.pools.models import Pool
from labelapp.core.ranking.models import Queue
from labelapp.core.ranking.peers import peers_to_score
from prioritization.ranking.methods import METHODS

_GIVEN_UP = (Job.State.FAILED, Job.State.CANCELLED)


def ranking_step(queue: Queue, phase: int = 0) -> Step:
    return Step(
        task=Task.RERANK,
        arguments={"queue_id": queue.pk},
        phase=phase,
    )


@transaction.atomic
def request_retrain(queue: Queue, *, after_scoring: bool = True) -> Job:
    """A job whose end means that the ranking reflects every label given so far."""
    lock_jobs(queue.project_id)
    queue = Queue.objects.get(pk=queue.pk)
    if queue.ranker_id is None:
        refuse_failed_inputs([queue.job])
    job = queue.retrain_job
    # Only for the models. The encoder can take hours, and its planning releases what waits.
    scoring = queue.job.steps.filter(task__in=(Task.PLAN_SCORING, Task.SCORE_CHUNK))
    waits = after_scoring and scoring.exists()
    # A job that has started has already read its labels; one still queued will read these.
    if job is None or job.state != Job.State.QUEUED or waits:
        job = start_job(
            queue.project_id,
            f"Retrain {queue.title}",
            [ranking_step(queue), *_new_peer_steps(queue)],
            waits_for=[queue.job] if waits else [],
        )
    Queue.objects.filter(pk=queue.pk).update(
        retrain_job=queue.retrain_job if waits else job, retrain_asked_at_answer=last_answer_id()
    )
    Tally.objects.filter(pk=queue.pk).update(since_retrain=0)
    return job


def _new_peer_steps(queue: Queue) -> list[Step]:
    """They come after the ranking step, so new labels never wait for a model to be scored."""
    if not peers_to_score(queue):
        return []
    return [Step(task=Task.PLAN_NEW_PEERS, arguments={"queue_id": queue.pk}, phase=1)]


def retrain_on_commit(queue_id: int) -> None:
    """For an answer, whose locks come after `lock_jobs`. The timer makes up for a failure."""

    def retrain() -> None:
        for queue in Queue.objects.filter(pk=queue_id):
            request_retrain(queue, after_scoring=False)

    transaction.on_commit(retrain, robust=True)


def retrain_stale_queues(project_id: int | None = None) -> list[Job]:
    """Retrain each ranked, learning queue whose pools have answers that it has not looked at."""
    learning = [name for name, method in METHODS.items() if method.learns]
    moved = QueueSettings.objects.filter(successor__isnull=False).values("pk")
    queues = Queue.objects.filter(method__in=learning, ranker__isnull=False).exclude(pk__in=moved)
    jobs = []
    for queue in queues.filter(Q(project_id=project_id) if project_id else Q()):
        assert queue.ranker
        seen = queue.ranker.last_answer
        if queue.retrain_job and queue.retrain_job.state in _GIVEN_UP:
            # The same answers would only fail again, or undo a cancellation, at every tick.
            seen = max(seen, queue.retrain_asked_at_answer)
        if any(_has_answers_after(pool, seen) for pool in queue.scored_pools):
            jobs.append(request_retrain(queue, after_scoring=False))
    return jobs


def _has_answers_after(pool: Pool, answer_id: int) -> bool:
    """Reads the newer answers or the pool, whichever is less: every tick asks of every queue."""
    newer = Answer.objects.filter(pk__gt=answer_id).exclude(purpose=Purpose.GOLD)
    if last_answer_id() - answer_id > pool.size:
        return newer.filter(image__entries__pool=pool).exists()
    return newer.filter(Exists(entries_by_image(pool).filter(image=OuterRef("image")))).exists()
