"""Correcting a model's spec. Labels belong to images, so none is touched."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import Q

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.classifiers.models import ModelVersion, Revision
from labelapp.core.classifiers.outputs import classes_of_outputs
from labelapp.core.classifiers.tables.needs import require_weights
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.projects.access import require
from labelapp.core.projects.models import Role
from labelapp.workflows.preprocessing.checks import request_check
from labelapp.workflows.queues.services import rescore
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError

LAYER_KEYS = ("layers", "layer_count", "output_layers")


@transaction.atomic
def revise(
    user: User, model: ModelVersion, changes: Mapping[str, Any], *, based_on: int | None = None
) -> Job:
    """Start the job that tries the changed spec and, if it works, puts it in force.

    None takes a key out. `based_on` is the number of the revision that the user was looking at.
    """
    require(user, model.project_id, Role.LEAD)
    require_weights(model, "A spec")
    lock_project(model.project_id)
    model.refresh_from_db()
    current = _revision_to_change(model, based_on)
    spec = Spec.parse(current.stated | dict(changes))
    given = spec.stated()
    if any(given.get(key) != current.given.get(key) for key in LAYER_KEYS):
        require(user, model.project_id, Role.ADMIN)
    # By id, the classes survive a new name in the project.
    class_ids = None if "classes" in changes else current.class_ids
    if class_ids is None and spec.classes:
        class_ids = classes_of_outputs(model.project_id, spec.classes, len(spec.classes))
    if given == current.stated and class_ids in (None, current.class_ids):
        raise InputError("That changes nothing in the spec.")
    model.revising_job = start_job(
        model.project_id,
        f"Correct the spec of {model.title}",
        [Step(task=Task.CHECK_REVISION)],
        spec=given,
        number=current.number + 1,
        class_ids=class_ids,
        user_id=user.pk,
    )
    model.save(update_fields=["revising_job"])
    return model.revising_job


def _revision_to_change(model: ModelVersion, based_on: int | None) -> Revision:
    current = model.revision
    if current is None or model.job.is_active:
        raise Conflict(f"{model.title} has not loaded, so it has no spec to correct.")
    if model.revising_job and model.revising_job.is_active:
        raise Conflict("Another correction is being tried. Wait for it to end.")
    if based_on not in (None, current.number):
        raise Conflict(
            f"The spec has changed since: revision {current.number} is in force. Reload the page."
        )
    return current


@transaction.atomic
def make_current(revision: Revision) -> None:
    model = revision.model
    lock_project(model.project_id)
    if model.revisions.filter(number=revision.number).exists():  # Its step is running again.
        return
    revision.save()
    if revision.number > 1:  # Before the first, queues and checks are waiting for it anyway.
        rescore(model.project.queues.filter(Q(model=model) | Q(baseline=model)))
        for check in model.checks.select_related("pool").defer("samples", "trial"):
            request_check(model, check.pool)
