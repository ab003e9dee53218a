"""Asking for a pruned or int8 version, and for its agreement with its parent."""

from django.db import transaction

from labelapp.base.errors import Conflict, clean_name
from labelapp.base.invisible import visible
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.classifiers.selectors import loaded_revision, next_number, with_present_classes
from labelapp.core.classifiers.tables.needs import require_weights
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.pools.models import Pool
from labelapp.core.pools.selectors import pools_with_images
from labelapp.features.compression.models import Derivation
from prioritization.compression.recipe import Recipe
from prioritization.errors import InputError


@transaction.atomic
def derive(
    user: User, parent: ModelVersion, recipe: Recipe, name: str = "", pool: Pool | None = None
) -> ModelVersion:
    """Its job makes the file, checks it like an upload, and measures agreement on `pool`.

    That is by default the project's newest pool with images, if it has one.
    """
    require_weights(parent, "A smaller version")
    lock_project(parent.project_id)
    revision = loaded_revision(parent)
    name = clean_name(name or visible(f"{parent.bare_name[:160]} ({recipe})"), "A model's name")
    tasks = (Task.DERIVE_MODEL, Task.CHECK_MODEL)
    given = {"spec": with_present_classes(revision, revision.stated)}
    steps = [
        Step(task=task, arguments=given, phase=phase, weight=1) for phase, task in enumerate(tasks)
    ]
    if pool := pool or pools_with_images(parent.project).first():
        steps.append(_measuring_step(parent, pool))
        steps[-1].phase, steps[-1].if_it_fails = len(tasks), "Agreement was not measured."
    job = start_job(parent.project_id, f"Make {name}", steps, cleanup=Task.DISCARD_MODEL)
    model = ModelVersion.objects.create(
        project=parent.project,
        name=name,
        number=next_number(parent.project_id),
        parent=parent,
        file_bytes=0,
        job=job,
        created_by=user,
        may_know_until=parent.may_know_until,
    )
    Derivation.objects.create(model=model, prune_percent=recipe.prune_percent, int8=recipe.int8)
    return model


@transaction.atomic
def request_agreement(model: ModelVersion, pool: Pool) -> Job:
    lock_project(model.project_id)
    derivation = Derivation.objects.filter(model=model).first()
    if derivation is None:
        raise InputError(f"{model.title} is not a pruned or int8 version of another model.")
    if model.parent is None:
        raise Conflict(f"The model that {model.title} was made from has been deleted.")
    loaded_revision(model)
    title = f"Measure the agreement of {model.title} with its parent on {pool.title}"
    steps = [_measuring_step(model, pool)]
    derivation.measuring_job = start_job(model.project_id, title, steps, model_id=model.pk)
    derivation.save(update_fields=["measuring_job"])
    return derivation.measuring_job


def _measuring_step(model: ModelVersion, pool: Pool) -> Step:
    if pool.project_id != model.project_id:
        raise InputError("The model and the pool must belong to one project.")
    if not pool.size:
        raise Conflict(f"{pool.title} has no images yet.")
    # Not `pool_id`, which declares a need: deleting the pool would cancel the new version's job.
    return Step(task=Task.MEASURE_AGREEMENT, arguments={"on": pool.pk}, weight=1, turn=1)
