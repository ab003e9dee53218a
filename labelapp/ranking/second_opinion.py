"""Which embeddings are stored, and how long the missing ones would take."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np
from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet

from labelapp import files
from labelapp.labeling.selectors import pool_entries
from labelapp.pools.models import Entry, Pool
from labelapp.ranking.cache import cached
from labelapp.ranking.models import Embedding, EmbeddingPack
from prioritization.signals import encoder_options, store
from prioritization.signals.disk import scatter
from prioritization.signals.store import Signals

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
    return Entry.objects.filter(~Exists(stored))


def pool_embeddings(encoder: str, pool: Pool) -> Signals:
    """`embedding`, by entry index. Every entry must have one."""
    key = encoder, pool.pk, pool.created_at, pool.size
    return cached(key, lambda: scatter(_by_pack(encoder, pool)))


def _by_pack(encoder: str, pool: Pool) -> Iterator[tuple[np.ndarray, Signals]]:
    stored = Embedding.objects.filter(
        encoder=encoder, image__entries__pool=pool, image__entries__index__lt=pool.size
    )
    places = stored.order_by("pack").values_list("pack__file", "image__entries__index", "row")
    for file, members in groupby(places.iterator(), itemgetter(0)):
        indices, rows = np.array([member[1:] for member in members]).T
        yield indices, {"embedding": store.from_bytes(files.read(file))["embedding"][rows]}
