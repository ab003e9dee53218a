"""A pool's near-duplicates, from its sides. Those never change, so each process keeps them."""

import functools
from datetime import datetime

import numpy as np
from django.db.models import BigIntegerField, F
from django.db.models.functions import Coalesce

from labelapp.base.errors import Conflict
from labelapp.core.jobs.models import Job
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Entry, Pool
from labelapp.core.pools.sides import request_sides
from prioritization.duplicates.copies import Copies, as_set, copies
from prioritization.duplicates.groups import numbered
from prioritization.errors import InputError

_Key = tuple[int, datetime, int]  # a pool's id, when it was made, and its size


class _NoSide(Exception):
    pass


def copies_of(pool: Pool, against: Pool) -> Copies:
    """Entry indices. Against the pool itself, each entry is paired with its earlier copies."""
    if against.project_id != pool.project_id:
        raise InputError(f"{against.title} is in another project. Upload it to this one.")
    for each in (pool, against):
        if not each.size and each.segments.filter(job__state__in=Job.ACTIVE).exists():
            raise Conflict(f"{each.title} is still being imported. Ask again soon.")
    try:
        return _copies(_key(pool), _key(against))
    except _NoSide:  # as after an upgrade
        request_sides(pool.project_id)
        raise Conflict("The images are being compared. Ask again soon.") from None


def group_numbers(pool: Pool) -> np.ndarray:
    """By entry index, for the ranker. An image that awaits its side is a group by itself."""
    group = Coalesce("image__side__group", -F("image"), output_field=BigIntegerField())
    groups = pool_entries(pool).order_by("index").values_list(group, flat=True)
    return numbered(np.fromiter(groups.iterator(), np.int64))


def _key(pool: Pool) -> _Key:
    return pool.pk, pool.created_at, pool.size


@functools.lru_cache(maxsize=8)
def _copies(pool: _Key, against: _Key) -> Copies:
    return copies(_groups(pool), None if against[0] == pool[0] else _groups(against))


def _groups(pool: _Key) -> np.ndarray:
    pool_id, _, size = pool
    entries = Entry.objects.filter(pool=pool_id, index__lt=size, image__side__isnull=False)
    sides = entries.order_by("index").values_list("image__side__group", "image__side__second_group")
    if len(groups := as_set(sides.iterator())) < size:
        raise _NoSide
    return groups
