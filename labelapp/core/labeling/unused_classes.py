"""Deletes a class that nothing names."""

from django.db import transaction

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.classifiers.models import Revision
from labelapp.core.jobs.models import Job, Task
from labelapp.core.labeling.models import Answer
from labelapp.core.pools.models import Offer
from labelapp.core.projects.deleted_classes import remove_class
from labelapp.core.projects.models import Category

# These hold the list of classes while they run.
_READERS = (
    Task.IMPORT_SEGMENT,
    Task.SYNC_SOURCE,
    Task.IMPORT_LABEL_FILE,
    Task.IMPORT_OFFER,
    Task.CHECK_MODEL,
    Task.CHECK_REVISION,
    Task.ADD_TABLE_ROWS,
)


@transaction.atomic
def delete_class(user: User, category: Category) -> None:
    lock_project(category.project_id)
    if not (stored := Category.objects.filter(pk=category.pk).first()):
        return
    if use := why_kept(stored):
        raise Conflict(f"The class {stored.name!r} cannot be deleted. {use}")
    remove_class(stored)
    record(user, "Deleted a class", stored.name, stored.project)


def why_kept(category: Category) -> str | None:
    project, pk = category.project, category.pk
    for revision in Revision.objects.filter(model__project=project).only("model", "class_ids"):
        if pk in revision.class_ids:
            return f"The model {revision.model.title} has an output for it."
    # Labels, examples and suites' entries all come from answers, and answers are never removed.
    if Answer.objects.filter(category=category).exists():
        return "An answer names it, and even a corrected answer is kept."
    if project.suites.filter(entries__category=category).exists():
        return "A suite has images of it."
    outlived = project.suites.filter(evaluations__isnull=False, evaluations__revision=None)
    predictions = outlived.values_list("evaluations__chunks__class_ids", flat=True)
    if any(pk in (chunk or ()) for chunk in predictions.iterator()):
        return "A suite's run keeps a deleted model's predictions of it."
    for offer in Offer.objects.filter(project=project).defer("pairs", "codes"):
        if pk in _classes_in(offer):
            return f"The pool {offer.segment.pool.title} has labels on offer that name it."
    if job := project.jobs.filter(state__in=Job.ACTIVE, first_task__in=_READERS).first():
        return f'"{job.title}" is using the classes. Try again once it has ended.'
    return None


def _classes_in(offer: Offer) -> set[int]:
    readings = offer.proposal["readings"] if offer.proposal else []
    proposed = {value["label"] for reading in readings for value in reading["values"]}
    return proposed | {class_id for class_id, _ in offer.counts}
