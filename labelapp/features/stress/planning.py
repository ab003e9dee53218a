"""Draws a stress pool's source images and splits them into chunks."""

import random

from labelapp.core.jobs.models import Step, Task
from labelapp.core.jobs.services import add_steps
from labelapp.core.jobs.worker import Work
from labelapp.core.labeling.selectors import labelled_entries
from labelapp.features.stress.models import Recipe
from labelapp.features.stress.services import check_inputs
from prioritization.errors import InputError

CHUNK_SOURCES = 250


def plan_pool(work: Work, *, recipe_id: int) -> None:
    recipe = Recipe.objects.get(pk=recipe_id)
    sources = _draw_sources(recipe)
    chunks = [sources[at : at + CHUNK_SOURCES] for at in range(0, len(sources), CHUNK_SOURCES)]
    steps = [
        Step(
            task=Task.MAKE_STRESS_CHUNK,
            arguments={"number": number, "entry_ids": chunk},
            phase=1,
            weight=len(chunk),
            turn=number,
        )
        for number, chunk in enumerate(chunks)
    ]
    steps.append(Step(task=Task.FINISH_STRESS_POOL, phase=2))
    with work.atomic():
        if not work.job.steps.exclude(pk=work.step.pk).exists():
            add_steps(work.job, steps)


def _draw_sources(recipe: Recipe) -> list[int]:
    """Ids of entries, one for each image, in random order."""
    source, model = recipe.source, recipe.model
    assert source
    assert model
    check_inputs(source, model, recipe.scenario)
    assert model.revision
    known = labelled_entries(source).filter(image__label__category__in=model.revision.class_ids)
    entries = list(dict(known.order_by("index").values_list("image", "id")).values())
    if not entries:
        raise InputError(
            f"No image of {source.title} is labelled with a class of {model.title}. "
            "Label some, or import their labels, and try again."
        )
    return random.Random(0).sample(entries, min(recipe.max_images, len(entries)))
