from collections.abc import Iterable

from django.conf import settings
from django.db import transaction

from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.classifiers.tables.needs import require_method
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import refuse_failed_inputs, start_job
from labelapp.core.labeling.models import QueueSettings
from labelapp.core.pools.models import Pool
from labelapp.core.pools.services import first_job
from labelapp.core.projects.access import require, role_of
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.core.ranking.second_opinion import TURNED_OFF
from labelapp.core.ranking.stages import MUTANT_COUNTS
from labelapp.workflows.preprocessing.checks import request_check
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError
from prioritization.ranking.methods import DEFAULT_METHOD, METHODS, get_method


@transaction.atomic
def create_queue(
    user: User,
    model: ModelVersion,
    pool: Pool,
    *,
    method: str = DEFAULT_METHOD,
    audit_share: float | None = None,
    reference: Pool | None = None,
    second_opinion: bool | None = None,
    input_mutants: int | None = None,
    model_mutants: int | None = None,
    baseline: ModelVersion | None = None,
    after: Job | None = None,
) -> Queue:
    """Scoring starts as soon as the model's check and the pools' imports have ended, and `after`.

    `second_opinion` embeds every image if True, and none if False. By default a CPU embeds some.
    """
    get_method(method)
    require_method(model, method)
    if audit_share is not None and not 0 <= audit_share <= 1:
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
    is_plain = (method, audit_share) == (DEFAULT_METHOD, None)
    if not is_plain or reference or second_opinion or counts:
        require(user, model.project_id, Role.LEAD)
    lock_project(model.project_id)
    inputs = [
        model.job,
        *(first_job(each) for each in pools),
        *([baseline.job] if baseline else []),
        *([after] if after else []),
    ]
    refuse_failed_inputs(inputs)
    job = _start_scoring(model, baseline, pool, inputs)
    queue = Queue(
        project_id=model.project_id,
        model=model,
        pool=pool,
        kind=Queue.Kind.COMPARISON if baseline else Queue.Kind.RANKED,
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
    if (role_of(user, model.project_id) or 0) < Role.LEAD:
        QueueSettings.objects.create(queue=queue, is_governed=True)
    if not model.is_table:
        request_check(model, pool)
    if baseline and not baseline.is_table and not baseline.checks.filter(pool=pool).exists():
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
    step = Step(task=Task.PLAN_SCORING)
    title = f"Score {pool.title} with {model.title}" + (
        f" and {baseline.title}" if baseline else ""
    )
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
