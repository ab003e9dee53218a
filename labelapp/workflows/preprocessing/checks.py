"""When a model's preprocessing is checked on a pool. No queue waits for a check."""

from django.db import transaction
from django.db.models import Q

from labelapp.base.locks import lock_project
from labelapp.core.classifiers.models import Check, ModelVersion
from labelapp.core.classifiers.tables.needs import require_weights
from labelapp.core.jobs.models import BACKGROUND_TURN, Job, Step, Task
from labelapp.core.jobs.services import advance, start_job
from labelapp.core.labeling.models import Purpose
from labelapp.core.labeling.selectors import labelled_entries
from labelapp.core.pools.models import Pool
from labelapp.core.pools.services import first_job
from labelapp.core.ranking.models import Queue
from prioritization.errors import InputError

MOST_LABELS = 300
UNRANKED = (Purpose.IMPORT, Purpose.AUDIT)  # A sign-off sample leans towards bugs too.
_LEAST_LABELS_TO_REPEAT = 20
_MOST_IMAGES_TO_REPEAT = 256  # the smallest full sample


@transaction.atomic
def request_check(model: ModelVersion, pool: Pool, *, is_awaited: bool = False) -> Job:
    """Unless a person has asked for it and waits, it runs when a worker has nothing else to do."""
    require_weights(model, "The preprocessing check")
    if pool.project_id != model.project_id:
        raise InputError("The model and the pool must belong to one project.")
    lock_project(model.project_id)
    check, _ = Check.objects.defer("samples", "trial", "result").get_or_create(
        model=model, pool=pool
    )
    # A job that has started has already read the spec and the labels.
    if check.job is None or check.job.state != Job.State.QUEUED:
        step = Step(task=Task.CHECK_PREPROCESSING, turn=1 if is_awaited else BACKGROUND_TURN)
        title = f"Check the preprocessing of {model.title} on {pool.title}"
        unopened = Queue.objects.filter(Q(model=model) | Q(baseline=model), pool=pool, ranker=None)
        inputs = [model.job, first_job(pool), *(x.job for x in unopened.select_related("job"))]
        check.job = start_job(model.project_id, title, [step], waits_for=inputs)
        check.save(update_fields=["job"])
    return check.job


def release_checks(queue: Queue) -> None:
    """A check waits for a new queue's first ranking, so as not to delay its first image."""
    for job in queue.job.dependants.filter(first_task=Task.CHECK_PREPROCESSING):
        job.waits_for.remove(queue.job)
        advance(job.pk)


def repeat_check(queue: Queue) -> None:
    """Each time that the labels or a small pool have doubled, until a check has all it can use."""
    checks = Check.objects.filter(
        model=queue.model_id, pool=queue.pool_id, job__state=Job.State.DONE
    )
    for labels, images in checks.values_list("labels_seen", "result__images"):
        due = max(_LEAST_LABELS_TO_REPEAT, 2 * labels)
        has_grown = 2 * (images or 0) <= min(queue.pool.size, _MOST_IMAGES_TO_REPEAT)
        if has_grown or (
            labels < MOST_LABELS and labelled_entries(queue.pool)[:due].count() == due
        ):
            request_check(queue.model, queue.pool)
