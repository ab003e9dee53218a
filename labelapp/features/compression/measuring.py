"""Runs a derived version and its parent on the same images, in inference workers only."""

import numpy as np

from labelapp.base.errors import Conflict
from labelapp.core.classifiers.loading import classifier_of, predict
from labelapp.core.classifiers.selectors import loaded_revision
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.content import decoded_batches
from labelapp.core.pools.models import Image, Pool
from labelapp.features.compression.models import Agreement, Derivation

# Scoring waits meanwhile, so larger inputs get fewer images.
_PIXELS, _FEWEST_IMAGES, _MOST_IMAGES = 2**24, 300, 5000
_IMAGES_PER_QUERY = 500


def measure_agreement(work: Work, *, on: int, model_id: int | None = None) -> None:
    """Without `model_id`, of the version that this job has just made."""
    which = {"model": model_id} if model_id else {"model__job": work.job}
    derivation, pool = Derivation.objects.get(**which), Pool.objects.filter(pk=on).first()
    if derivation.model.parent is None or pool is None:
        raise Conflict("The pool, or the model that this one was made from, has been deleted.")
    revisions = loaded_revision(derivation.model), loaded_revision(derivation.model.parent)
    classifiers = [classifier_of(each) for each in revisions]
    shape = classifiers[0].input_shape
    most = np.clip(_PIXELS // (shape.height * shape.width), _FEWEST_IMAGES, _MOST_IMAGES)
    chance = np.random.default_rng(pool.pk)  # The same images for every version.
    drawn = np.sort(chance.choice(pool.size, min(pool.size, most), replace=False))

    agreed = 0
    lost: list[int] = []
    for start in range(0, len(drawn), _IMAGES_PER_QUERY):
        indices = drawn[start : start + _IMAGES_PER_QUERY].tolist()
        images = Image.objects.filter(entries__pool=pool, entries__index__in=indices)
        for batch in decoded_batches(images.order_by("entries__index"), lost=lost):
            ours, parents = (
                revision.classes_of(predict(classifier, batch))
                for revision, classifier in zip(revisions, classifiers, strict=True)
            )
            agreed += int((ours == parents).sum())
        work.renew()  # A cancelled job stops here.

    if len(lost) == len(drawn):
        raise Conflict("The files of the pool's images have changed or gone.")
    figures = {"pool_size": pool.size, "images": len(drawn) - len(lost), "agreed": agreed}
    with work.atomic():
        Agreement.objects.update_or_create(
            derivation=derivation,
            pool=pool,
            defaults=figures | {"revision": revisions[0], "parent_revision": revisions[1]},
        )
