"""Which embeddings are stored, and how long the missing ones would take."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np
from django.conf import settings
from django.db.models import Count, Exists, Max, OuterRef, QuerySet

from labelapp.base import files
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Entry, Pool
from labelapp.core.pools.originals import is_available
from labelapp.core.ranking.cache import cached
from labelapp.core.ranking.models import Embedding, EmbeddingPack
from prioritization.signals import encoder_options, store
from prioritization.signals.store import Signals

MISSING = "This queue ranks without the second opinion."
PARTLY_MISSING = "Some images rank without the second opinion."
TURNED_OFF = "This install has turned the second opinion off, with LABELAPP_ENCODER."
_PACKS_TIMED = 20


@dataclass(frozen=True)
class Estimate:
    encoder: str
    images: int  # still to embed
    seconds: float
    measured: bool  # the rate is this install's own
    missing: str | None  # why there can be no second opinion


def estimate(pools: Sequence[Pool]) -> Estimate:
    encoder = settings.ENCODER
    if not encoder:
        return Estimate(encoder, 0, 0, False, TURNED_OFF)
    images = _not_embedded(encoder).filter(pool__in=pools).values("image").distinct().count()
    packs = EmbeddingPack.objects.filter(encoder=encoder).order_by("-id")[:_PACKS_TIMED]
    if packs:
        each = sum(pack.seconds for pack in packs) / sum(pack.count for pack in packs)
    else:
        each = 1 / (encoder_options.IMAGES_PER_CORE_SECOND * (os.cpu_count() or 1))
    missing = encoder_options.missing_extra() if images else None
    return Estimate(encoder, images, images * each, bool(packs), missing)


def entries_to_embed(encoder: str, pool: Pool) -> QuerySet[Entry]:
    return _not_embedded(encoder) & pool_entries(pool)


def _not_embedded(encoder: str) -> QuerySet[Entry]:
    stored = Embedding.objects.filter(encoder=encoder, image=OuterRef("image"))
    return Entry.objects.filter(~Exists(stored), is_available("image__"))


@dataclass(frozen=True)
class Embedded:
    """How far a pool is embedded. It changes whenever an embedding comes or is replaced."""

    encoder: str
    width: int
    count: int  # of entries
    newest_pack: int


def embedded_in(encoder: str, pools: Sequence[Pool]) -> list[Embedded]:
    """For each pool, or empty while the first has no embedding."""
    if not encoder:
        return []
    found = [_stored(encoder, pool).aggregate(n=Count("pk"), pack=Max("pack")) for pool in pools]
    pack = EmbeddingPack.objects.filter(pk=found[0]["pack"]).first()
    if pack is None:
        return []
    return [Embedded(encoder, pack.width, each["n"], each["pack"] or 0) for each in found]


def pool_embeddings(embedded: Embedded, pool: Pool) -> Signals:
    """`embedding`, by entry index. An entry without one has a row of zeros."""
    return cached(
        (embedded, pool.pk, pool.created_at, pool.size),
        lambda: encoder_options.embedding_signal(
            pool.size, embedded.width, _by_pack(embedded, pool)
        ),
    )


def _stored(encoder: str, pool: Pool) -> QuerySet[Embedding]:
    return Embedding.objects.filter(
        encoder=encoder, image__entries__pool=pool, image__entries__index__lt=pool.size
    )


def _by_pack(embedded: Embedded, pool: Pool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    stored = _stored(embedded.encoder, pool).filter(pack__lte=embedded.newest_pack)
    places = stored.order_by("pack").values_list("pack__file", "image__entries__index", "row")
    for file, members in groupby(places.iterator(), itemgetter(0)):
        indices, rows = np.array([member[1:] for member in members]).T
        yield indices, store.from_bytes(files.read(file))["embedding"][rows]
