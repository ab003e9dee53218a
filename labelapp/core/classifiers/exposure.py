"""Which labels have left in an export, and which images a model may therefore have learnt.

An image is *exposed* to a model if its label, or a near-duplicate's, was exported before the model
was uploaded.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any

import numpy as np
from django.db.models import Min, Q, QuerySet
from django.utils import timezone

from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import ExportedLabel, Pool
from labelapp.core.pools.sides import lack_sides
from prioritization.comparing import Exposure

_BATCH = 900
# A pool that was never exported may still hold a few copies of exposed images. Counting them both
# ways costs less than judging on a fifth of the pool.
_MOST_STRAYS = 0.02


def record_export(pool: Pool, image_ids: Iterable[int]) -> None:
    """Call it before the first byte is sent. An image keeps the time of its first export."""
    now, ids = timezone.now(), iter(image_ids)
    while batch := set(islice(ids, _BATCH)):
        known = ExportedLabel.objects.filter(image__in=batch).values_list("image", flat=True)
        ExportedLabel.objects.bulk_create(
            [
                ExportedLabel(project_id=pool.project_id, image_id=each, from_pool=pool.pk, at=now)
                for each in sorted(batch - set(known))
            ],
            ignore_conflicts=True,
        )


def exposed_entries(model: ModelVersion, pool: Pool) -> np.ndarray:
    """A mask by entry index, of those whose labels the model may have learnt."""
    return exposed_among(pool_entries(pool), pool.size, pool.project_id, model.may_know_until)


def exposed_among(
    entries: QuerySet[Any], size: int, project_id: int, until: datetime | None
) -> np.ndarray:
    """A mask of a pool's or a suite's entries, by the exports before this moment."""
    mask, exported = np.zeros(size, bool), _exported(project_id, until)
    if exported.exists():
        is_exposed = Q(image__in=exported.values("image"))
        for theirs in ("image__side__group", "image__side__second_group"):
            groups = exported.filter(**{f"{theirs}__isnull": False}).values(theirs)
            is_exposed |= Q(image__side__group__in=groups) | Q(image__side__second_group__in=groups)
        mask[list(entries.filter(is_exposed).values_list("index", flat=True))] = True
    return mask


def either_may_know_until(*models: ModelVersion | None) -> datetime | None:
    return max((x.may_know_until for x in models if x and x.may_know_until), default=None)


def exposure_of(old: ModelVersion, new: ModelVersion, pool: Pool, size: int) -> Exposure:
    """Of the pool's first entries: what either may have learnt, and what decides between them."""
    whole_pool = Exposure(exposed_entries(old, pool)[:size], exposed_entries(new, pool)[:size])
    exported = _exported(pool.project_id, either_may_know_until(old, new))
    if not exported.exists():
        return whole_pool
    sample = np.zeros(size, bool)
    if lack_sides(pool.project_id, pool.entries.all(), exported):  # Nothing can decide yet.
        return replace(whole_pool, held_out=sample)
    exposed = int(whole_pool.either.sum())
    own = exported.filter(Q(from_pool=pool.pk) | Q(from_pool=None))
    if not exposed or (exposed <= _MOST_STRAYS * size and not own.exists()):
        return whole_pool
    # One of each group, since near-duplicates are no independent evidence.
    held_out = pool.entries.filter(index__lt=size, image__side__is_held_out=True)
    firsts = held_out.values("image__side__group").annotate(first=Min("index"))
    sample[list(firsts.values_list("first", flat=True))] = True
    return replace(whole_pool, held_out=sample)


def _exported(project_id: int, until: datetime | None) -> QuerySet[ExportedLabel]:
    rows = ExportedLabel.objects.filter(project_id=project_id)
    return rows.filter(at__lte=until) if until else rows.none()
