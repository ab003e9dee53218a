"""The vectors that a pool can be searched by. A source with gaps says so, or is not offered."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from labelapp.core.classifiers.models import Revision
from labelapp.core.pools.content import decoded_batches, images_between
from labelapp.core.pools.models import Pool
from labelapp.core.ranking import shards
from labelapp.core.ranking.second_opinion import embedded_in, pool_embeddings
from labelapp.core.search.models import SearchIndex
from prioritization.images.thumbnails import DECODED_SIDE, as_array, thumbnail
from prioritization.search.pixels import pixel_vectors
from prioritization.signals.disk import spill
from prioritization.signals.store import Signals, blocks

_STAGE = "sketch"


class Source(NamedTuple):
    kind: str
    name: str
    vectors: Callable[[], np.ndarray]  # by entry index, on disk
    left_out: int = 0  # entries with a row of zeros


def of_encoder(pool: Pool, encoder: str, *, was_tried_on_all: bool) -> Source | None:
    """An image that it was tried on, and that has no embedding, has lost its file."""
    embedded = embedded_in(encoder, [pool])
    if not embedded or (embedded[0].count < pool.size and not was_tried_on_all):
        return None
    kind, left_out = SearchIndex.Source.ENCODER, pool.size - embedded[0].count
    return Source(kind, encoder, lambda: pool_embeddings(embedded[0], pool)["embedding"], left_out)


def of_model(pool: Pool) -> Source | None:
    """The newest with weights that has scored the whole pool."""
    shown = pool.queues.values("ranker__revision")
    revisions = Revision.objects.filter(pk__in=shown, model__is_table=False).order_by("-id")
    revision = next((x for x in revisions if shards.complete_stages(x, [pool], [_STAGE])), None)
    if revision is None:
        return None
    kind, name = SearchIndex.Source.MODEL, str(revision.pk)
    return Source(kind, name, lambda: shards.pool_signal(revision, pool, _STAGE, "hidden_sketch"))


def of_pixels(pool: Pool) -> Source:
    def of_block(rows: slice) -> Signals:
        images = images_between(pool.pk, rows.start, rows.stop)
        thumbnails = [bytes(x or b"") for x in images.values_list("side__thumbnail", flat=True)]
        if not all(thumbnails):  # After an upgrade, until a job has read every image.
            batches = decoded_batches(images, at_least=DECODED_SIDE)
            thumbnails = [thumbnail(pixels) for batch in batches for pixels in batch]
        return {"vectors": pixel_vectors(as_array(thumbnails))}

    kind = SearchIndex.Source.PIXELS
    return Source(kind, "", lambda: spill(map(of_block, blocks(pool.size)))["vectors"])
