from django.conf import settings
from django.db import transaction

from labelapp.base.errors import clean_name
from labelapp.base.invisible import visible
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.classifiers.tables.needs import require_weights
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import refuse_failed_inputs, start_job
from labelapp.core.pools.models import Pool, Segment
from labelapp.core.pools.services import first_job
from labelapp.features.stress.models import Recipe
from prioritization.errors import InputError
from prioritization.scenarios import get_scenario

DEFAULT_MAX_IMAGES = 5000
DEFAULT_FAILURE_SHARE = 0.2


@transaction.atomic
def create_stress_pool(
    user: User,
    source: Pool,
    model: ModelVersion,
    scenario: str,
    *,
    name: str = "",
    max_images: int = DEFAULT_MAX_IMAGES,
    failure_share: float = DEFAULT_FAILURE_SHARE,
    flips: bool = False,
) -> tuple[Pool, Job]:
    """The work starts once the model, the source and its label files have been read."""
    title = get_scenario(scenario).title
    if source.project_id != model.project_id:
        raise InputError("The model and the pool must belong to one project.")
    if not 1 <= max_images <= settings.POOL_LIMITS.max_files:
        raise InputError(
            f"The number of images must be from 1 to {settings.POOL_LIMITS.max_files:,}, "
            f"not {max_images}."
        )
    if not 0 < failure_share <= 1:
        raise InputError(
            f"The share of failures must be above 0 and at most 1, not {failure_share}."
        )
    name = clean_name(name or visible(f"{title} of {source.name}"[:200]), "A pool's name")
    lock_project(source.project_id)
    check_inputs(source, model, scenario)
    label_imports = Job.objects.filter(state__in=Job.ACTIVE, arguments__pool_id=source.pk)
    pool = Pool.objects.create(project_id=source.project_id, name=name, created_by=user)
    recipe = Recipe.objects.create(
        pool=pool,
        source=source,
        model=model,
        scenario=scenario,
        max_images=max_images,
        failure_share=failure_share,
        flips=flips,
    )
    job = start_job(
        source.project_id,
        f"Make {name}",
        [Step(task=Task.PLAN_STRESS_POOL)],
        waits_for=[model.job, first_job(source), *label_imports],
        cleanup=Task.DISCARD_ENTRIES,
        recipe_id=recipe.pk,
    )
    Segment.objects.create(pool=pool, job=job, chunk_size=settings.CHUNK_IMAGES)
    return pool, job


def check_inputs(source: Pool, model: ModelVersion, scenario: str) -> None:
    """As far as is known: an upload that is still being read passes."""
    require_weights(model, "A stress pool")
    refuse_failed_inputs([model.job, first_job(source)])
    chosen = get_scenario(scenario)
    if chosen.needs_gradients and lacks_gradients(model):
        raise InputError(
            f"{chosen.title} needs the model's gradients, and ONNX Runtime, which runs "
            f"{model.name}, gives none. Upload its PyTorch weights, or choose Rotate."
        )


def lacks_gradients(model: ModelVersion) -> bool:
    revision = model.revision
    return revision is not None and revision.description["backend"] != "torch"
