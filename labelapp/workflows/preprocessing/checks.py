"""When a model's preprocessing is checked on a pool. No queue waits for a check."""

from django.db import transaction

from labelapp.base.locks import lock_project
from labelapp.core.classifiers.models import Check, ModelVersion
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.labeling.selectors import labelled_entries
from labelapp.core.pools.models import Pool
from labelapp.core.pools.services import first_job
from labelapp.core.ranking.models import Queue
from prioritization.errors import InputError

MOST_LABELS = 300
_LEAST_LABELS_TO_REPEAT = 20


@transaction.atomic
def request_check(model: ModelVersion, pool: Pool) -> Job:
    if pool.project_id != model.project_id:
        raise InputError("The model and the pool must belong to one project.")
    lock_project(model.project_id)
    check, _ = Check.objects.defer("samples").get_or_create(model=model, pool=pool)
    # A job that has started has already read the spec and the labels.
    if check.job is None or check.job.state != Job.State.QUEUED:
        # A later turn lets a queue's first chunks go ahead.
        step = Step(task=Task.CHECK_PREPROCESSING, turn=1)
        title = f"Check the preprocessing of {model.name} on {pool.name}"
        inputs = [model.job, first_job(pool)]
        check.job = start_job(model.project_id, title, [step], waits_for=inputs)
        check.save(update_fields=["job"])
    return check.job


def check_new_labels(queue: Queue) -> None:
    """Again each time that the labels have doubled, until there are more than a check reads."""
    checks = Check.objects.filter(model=queue.model_id, pool=queue.pool_id).defer("samples")
    check = checks.filter(labels_seen__lt=MOST_LABELS, job__state=Job.State.DONE).first()
    if check:
        due = max(_LEAST_LABELS_TO_REPEAT, 2 * check.labels_seen)
        if labelled_entries(queue.pool)[:due].count() == due:
            request_check(queue.model, queue.pool)
