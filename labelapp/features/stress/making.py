"""Makes one chunk of a stress pool, in inference workers only."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from labelapp.core.classifiers.loading import classifier_of, predict
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.content import decoded_batches
from labelapp.core.pools.models import Entry, Image
from labelapp.core.pools.pictures import as_pool_image
from labelapp.features.stress.models import Recipe
from labelapp.features.stress.storing import Pick, store_chunk
from prioritization.classifiers.protocol import Classifier
from prioritization.labels import is_bug
from prioritization.scenarios.making import make_failures
from prioritization.scenarios.rotation import Rotation


def make_chunk(work: Work, *, recipe_id: int, number: int, entry_ids: list[int]) -> None:
    recipe = Recipe.objects.get(pk=recipe_id)
    revision = recipe.model and recipe.model.revision
    assert revision
    # A label may have been withdrawn since the sources were drawn.
    labelled = Entry.objects.filter(pk__in=entry_ids, image__label__category__in=revision.class_ids)
    sources = list(labelled.select_related("image__label").order_by("image"))
    images = Image.objects.filter(pk__in=[each.image_id for each in sources]).order_by("id")
    if not sources or recipe.origins.filter(source__in=images).exists():
        return
    classifier, rng = classifier_of(revision), np.random.default_rng(number)
    picks: list[Pick] = []
    lost: list[int] = []
    rows = (row for row in range(len(sources)) if row not in lost)
    for pixels in decoded_batches(images, lost=lost):
        batch = [sources[row] for row in islice(rows, len(pixels))]
        labels = np.array([revision.class_ids.index(e.image.label.category_id) for e in batch])
        picks += _picks(recipe, classifier, batch, pixels, labels, rng)
    store_chunk(work, recipe, [picks[row] for row in rng.permutation(len(picks))])


def _picks(
    recipe: Recipe,
    classifier: Classifier,
    sources: list[Entry],
    images: list[np.ndarray],
    labels: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[Pick]:
    """The failures, and then enough right predictions to give them their share."""
    share, order = recipe.failure_share, rng.permutation(len(images))
    # Natural errors are rare and cost nothing to find, so all are taken.
    tried = order if recipe.scenario == "original" else order[: math.ceil(share * len(order))]
    made, rows = make_failures(
        recipe.scenario,
        classifier,
        [images[row] for row in tried],
        labels[tried],
        seed=int(rng.integers(2**32)),
        rotation=Rotation(flip=recipe.flips),
    )
    is_right = ~is_bug(labels, predict(classifier, images))
    for row, pixels in zip(tried[rows], made, strict=True):
        name = f"{recipe.scenario}/{sources[row].file_name}.png"
        altered = as_pool_image(name, pixels, classifier.spec) if is_right[row] else None
        yield Pick(sources[row], is_failure=True, made=altered)
    rest = order[is_right[order] & ~np.isin(order, tried[rows])]
    for row in rest[: round(len(made) * (1 - share) / share)]:
        yield Pick(sources[row], is_failure=False, made=None)
