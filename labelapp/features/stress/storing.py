"""Puts made images into their pool. An image that existed before is never given an answer."""

from dataclasses import dataclass

from labelapp.base import files
from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.jobs.worker import Work
from labelapp.core.labeling.models import Answer, Outcome, Purpose
from labelapp.core.labeling.settling import settle
from labelapp.core.pools.models import Entry, Image, Pool, Segment
from labelapp.core.pools.packing import store_images
from labelapp.core.pools.sides import give_missing_sides, inherit_sides
from labelapp.features.stress.models import Origin, Recipe
from labelapp.workflows.importing.labels import IMAGES_PER_TRANSACTION
from prioritization.errors import InputError
from prioritization.images.entries import PoolImage


@dataclass(frozen=True)
class Pick:
    source: Entry
    is_failure: bool
    made: PoolImage | None  # None if the source's own image goes in


def store_chunk(work: Work, recipe: Recipe, picks: list[Pick]) -> None:
    give_missing_sides(work, Image.objects.filter(pk__in=[each.source.image_id for each in picks]))
    with files.deleted_on_error() as written:
        _store(work, recipe, picks, written)


@repeatable
def _store(work: Work, recipe: Recipe, picks: list[Pick], written: list[str]) -> None:
    project_id = recipe.pool.project_id
    with work.atomic():
        lock_project(project_id)
        picks = _without_clashes(project_id, picks)
        made = {each.made.digest: each.made for each in picks if each.made}
        ids = store_images(project_id, made, written)
        # A turned image is no near-duplicate by sight, but learning either gives away the other.
        sources = {
            ids[x.made.digest]: (x.source.image_id, x.made.thumbnail) for x in picks if x.made
        }
        inherit_sides(project_id, sources)
        entries = Entry.objects.bulk_create(
            Entry(
                pool_id=recipe.pool_id,
                index=index,
                file_name=each.made.file_name if each.made else f"same/{each.source.file_name}",
                image_id=ids[each.made.digest] if each.made else each.source.image_id,
            )
            for index, each in enumerate(picks, start=recipe.pool.entries.count())
        )
        Origin.objects.bulk_create(
            Origin(recipe=recipe, entry=entry, source=each.source.image, is_failure=each.is_failure)
            for entry, each in zip(entries, picks, strict=True)
        )


def _without_clashes(project_id: int, picks: list[Pick]) -> list[Pick]:
    """Leaves out a made image that exists already, unless it has its source's label."""
    digests = [each.made.digest for each in picks if each.made]
    existing = Image.objects.filter(project_id=project_id, digest__in=digests)
    classes: dict[str, int | None] = dict(existing.values_list("digest", "label__category"))
    kept = []
    for each in picks:
        wanted = each.source.image.label.category_id
        if not each.made or classes.setdefault(each.made.digest, wanted) == wanted:
            kept.append(each)
    return kept


def finish_pool(work: Work, *, recipe_id: int) -> None:
    """Labels come last: answers are never deleted, and a failed job must leave nothing."""
    recipe = Recipe.objects.get(pk=recipe_id)
    if not recipe.failures:
        raise InputError(
            f"{recipe.title} gave no image that the model gets wrong. "
            "Use more labelled images, or another scenario."
        )
    size = recipe.pool.entries.count()
    for start in range(0, size, IMAGES_PER_TRANSACTION):
        _carry_labels(work, recipe, start)
    with work.atomic():
        Segment.objects.filter(job=work.job).update(size=size, is_complete=True)
        Pool.objects.filter(pk=recipe.pool_id).update(size=size)


@repeatable
def _carry_labels(work: Work, recipe: Recipe, start: int) -> None:
    lock_project(recipe.pool.project_id)
    work.renew()
    unanswered = recipe.origins.filter(
        entry__index__range=(start, start + IMAGES_PER_TRANSACTION - 1),
        entry__image__answers=None,
        source__label__category__isnull=False,
    )
    classes = dict(unanswered.values_list("entry__image", "source__label__category"))
    Answer.objects.bulk_create(
        Answer(
            image_id=image,
            outcome=Outcome.CLASS,
            category_id=category,
            user_id=recipe.pool.created_by_id,
            import_job=work.job,
            purpose=Purpose.IMPORT,
        )
        for image, category in classes.items()
    )
    settle(list(classes))
