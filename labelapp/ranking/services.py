from collections.abc import Iterable

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from labelapp import prepared
from labelapp.accounts.models import User
from labelapp.classifiers.checks import request_check
from labelapp.classifiers.models import ModelVersion
from labelapp.errors import Conflict
from labelapp.jobs.models import SCORING_HANDLER, Job, Lane, Step
from labelapp.jobs.services import start_job
from labelapp.labeling.models import VERDICTS, Answer, Purpose, QueueSettings
from labelapp.labeling.selectors import entries_by_image, last_answer_id
from labelapp.pools.models import Pool
from labelapp.pools.services import first_job
from labelapp.projects.access import lock, require
from labelapp.projects.models import Role
from labelapp.ranking.models import Queue
from labelapp.ranking.peers import peers_to_score
from labelapp.ranking.second_opinion import TURNED_OFF
from labelapp.ranking.stages import CHUNK_HANDLER, MUTANT_COUNTS
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError
from prioritization.methods import DEFAULT_METHOD, METHODS, get_method
from prioritization.schedule import retrain_gap

DEFAULT_AUDIT_SHARE = 0.05
_GIVEN_UP = (Job.State.FAILED, Job.State.CANCELLED)


@transaction.atomic
def create_queue(
    user: User,
    model: ModelVersion,
    pool: Pool,
    *,
    method: str = DEFAULT_METHOD,
    audit_share: float = DEFAULT_AUDIT_SHARE,
    reference: Pool | None = None,
    second_opinion: bool | None = None,
    input_mutants: int | None = None,
    model_mutants: int | None = None,
    baseline: ModelVersion | None = None,
) -> Queue:
    """Scoring starts as soon as the model's check and the pools' imports have ended.

    `second_opinion` embeds every image if True, and none if False. By default a CPU embeds some.
    """
    get_method(method)
    if not 0 <= audit_share <= 1:
        raise InputError(f"The audit share must be between 0 and 1, not {audit_share}.")
    pools = [pool, reference] if reference else [pool]
    if any(each.project_id != model.project_id for each in pools):
        raise InputError("A queue's model and pools must belong to one project.")
    if baseline and baseline.project_id != model.project_id:
        raise InputError("The two models must belong to one project.")
    if reference == pool:
        raise InputError(
            "The reference set must be another pool: a pool's own labels count anyway."
        )
    given = zip(MUTANT_COUNTS, (input_mutants, model_mutants), strict=True)
    counts = {key: count for key, count in given if count is not None}
    Spec.parse(counts)
    is_plain = (method, audit_share) == (DEFAULT_METHOD, DEFAULT_AUDIT_SHARE)
    if not is_plain or reference or second_opinion or counts:
        require(user, model.project_id, Role.LEAD)
    inputs = [
        model.job,
        *(first_job(each) for each in pools),
        *([baseline.job] if baseline else []),
    ]
    refuse_failed_inputs(inputs)
    job = _start_scoring(model, baseline, pool, inputs)
    queue = Queue(
        project_id=model.project_id,
        model=model,
        pool=pool,
        baseline=baseline,
        reference=reference,
        method=method,
        audit_share=audit_share,
        encoder="" if second_opinion is False else settings.ENCODER,
        embeds_all=bool(second_opinion),
        mutant_counts=counts,
        job=job,
        created_by=user,
    )
    Job.objects.filter(pk=job.pk).update(warnings=_drop_unused_options(queue))
    queue.save()
    request_check(model, pool)
    if baseline and not baseline.checks.filter(pool=pool).exists():
        request_check(baseline, pool)
    return queue


@transaction.atomic
def rescore(queues: Iterable[Queue]) -> list[Job]:
    """Call it in the transaction that completes a pool's segment or adds a model's revision.

    Only missing signals are computed, and each queue serves its old ranking meanwhile.
    """
    jobs = []
    for queue in queues:
        unfinished = list(queue.job.waits_for.filter(state__in=Job.ACTIVE))
        jobs.append(_start_scoring(queue.model, queue.baseline, queue.pool, unfinished))
        Queue.objects.filter(pk=queue.pk).update(job=jobs[-1], peers_tried=[])
    return jobs


def _start_scoring(
    model: ModelVersion, baseline: ModelVersion | None, pool: Pool, inputs: list[Job]
) -> Job:
    step = Step(lane=Lane.RANKING, handler=SCORING_HANDLER)
    title = f"Score {pool.name} with {model.name}" + (f" and {baseline.name}" if baseline else "")
    return start_job(model.project_id, title, [step], waits_for=inputs)


def _drop_unused_options(queue: Queue) -> list[str]:
    method, warnings = METHODS[queue.method], []
    if not (queue.encoder and queue.weighs_other_opinions):
        if queue.embeds_all:
            unused = f"Only Auto uses the second opinion, so {method.title} ranks without it."
            warnings.append(TURNED_OFF if queue.weighs_other_opinions else unused)
        queue.encoder, queue.embeds_all = "", False
    if queue.mutant_counts and "mutants" not in method.stages:
        queue.mutant_counts = {}
        warnings.append(f"Only PRIMA uses mutants, so {method.title} ignores their counts.")
    return warnings


def refuse_failed_inputs(jobs: list[Job]) -> None:
    for job in jobs:
        if not job.is_active and job.state != Job.State.DONE:
            raise Conflict(f'"{job.title}" did not succeed. {job.error}')


def ranking_step(queue: Queue, phase: int = 0) -> Step:
    return Step(
        lane=Lane.RANKING,
        handler="labelapp.ranking.retraining.rerank",
        arguments={"queue_id": queue.pk},
        phase=phase,
    )


@transaction.atomic
def request_retrain(queue: Queue, *, after_scoring: bool = True) -> Job:
    """A job whose end means that the ranking reflects every label given so far."""
    lock(queue.project_id)
    queue = Queue.objects.get(pk=queue.pk)
    if queue.ranker_id is None:
        refuse_failed_inputs([queue.job])
    job = queue.retrain_job
    # Only for the models. The encoder can take hours, and its planning releases what waits.
    scoring = queue.job.steps.filter(handler__in=(SCORING_HANDLER, CHUNK_HANDLER))
    waits = after_scoring and scoring.exists()
    # A job that has started has already read its labels; one still queued will read these.
    if job is None or job.state != Job.State.QUEUED or waits:
        job = start_job(
            queue.project_id,
            f"Retrain {queue.name}",
            [ranking_step(queue), *_new_peer_steps(queue)],
            waits_for=[queue.job] if waits else [],
        )
    Queue.objects.filter(pk=queue.pk).update(
        retrain_job=queue.retrain_job if waits else job, retrain_asked_at_answer=last_answer_id()
    )
    return job


def _new_peer_steps(queue: Queue) -> list[Step]:
    """They come after the ranking step, so new labels never wait for a model to be scored."""
    if not peers_to_score(queue):
        return []
    handler = "labelapp.ranking.planning.plan_new_peers"
    return [Step(lane=Lane.RANKING, handler=handler, arguments={"queue_id": queue.pk}, phase=1)]


def retrain_if_due(queue: Queue) -> None:
    if METHODS[queue.method].learns and (every := settings.RETRAIN_EVERY_LABELS):
        seen = queue.ranker.pool_labels if queue.ranker else 0
        new = _verdicts_after(queue.pk, queue.retrain_asked_at_answer)
        if len(new) >= retrain_gap(queue.method, seen, every):
            request_retrain(queue, after_scoring=False)


@prepared.select
def _verdicts_after(queue_id: int, answer_id: int) -> QuerySet[Answer, tuple[int]]:
    new = Answer.objects.filter(queue=queue_id, pk__gt=answer_id, outcome__in=VERDICTS)
    return new.exclude(purpose=Purpose.GOLD).values_list("id")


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
