"""Reads a pool's signals from their shards into scratch files."""

from collections.abc import Sequence

import numpy as np
from django.db.models import F, Sum

from labelapp.base import files
from labelapp.core.classifiers.models import Revision
from labelapp.core.pools.models import Pool
from labelapp.core.ranking.cache import cached
from prioritization.signals import store
from prioritization.signals.disk import spill
from prioritization.signals.store import Signals


def complete_stages(revision: Revision, pools: Sequence[Pool], stages: Sequence[str]) -> list[str]:
    shards = revision.shards.filter(segment__pool__in=pools)
    scored = dict(shards.values_list("stage").annotate(entries=Sum(F("stop") - F("start"))))
    return [stage for stage in stages if scored.get(stage) == sum(pool.size for pool in pools)]


def pool_signals(revision: Revision, pool: Pool, stages: Sequence[str]) -> Signals:
    signals: Signals = {}
    for stage in stages:
        signals |= _joined(_shard_files(revision, pool, stage))
    return signals


def pool_signal(revision: Revision, pool: Pool, stage: str, name: str) -> np.ndarray:
    return _joined(_shard_files(revision, pool, stage), only=name)[name]


def pool_predictions(revision: Revision, pool: Pool, stage: str) -> np.ndarray:
    return pool_signal(revision, pool, stage, "predicted")


def pool_confidences(revision: Revision, pool: Pool, stage: str) -> np.ndarray:
    return pool_signal(revision, pool, stage, "confidence")


def _shard_files(revision: Revision, pool: Pool, stage: str) -> tuple[str, ...]:
    shards = revision.shards.filter(segment__pool=pool, stage=stage, start__lt=pool.size)
    return tuple(shards.order_by("start").values_list("file", flat=True))


def _joined(names: tuple[str, ...], only: str | None = None) -> Signals:
    def load() -> Signals:
        parts = (store.from_bytes(files.read(name)) for name in names)
        return spill({only: part[only]} if only else part for part in parts)

    return cached((names, only), load)
