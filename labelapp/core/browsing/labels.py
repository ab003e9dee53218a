"""A pool's labels by entry index. Each process keeps them, and reads only what has changed."""

import functools
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from labelapp.core.labeling.models import Answer, Label
from labelapp.core.labeling.selectors import answers_complete_up_to, entries_with_labels
from labelapp.core.labeling.settling import label_code
from labelapp.core.pools.entries import entries_by_image
from labelapp.core.pools.models import Pool
from prioritization.labels import UNLABELLED

STATES = {state: number for number, state in enumerate(Label.State.values, start=1)}
_COLUMNS = ("index", "image__label__state", "image__label__category")


class _Stamp(NamedTuple):
    """An answer. Its time tells it from one that has its id in a restored database."""

    id: int
    created_at: datetime


@dataclass(frozen=True)
class Labels:
    classes: np.ndarray  # a class id, NO_CLASS, or UNLABELLED unless it is settled
    states: np.ndarray  # one of STATES, or 0 without an answer
    stamp: _Stamp | None  # They reflect every answer up to this one.


@dataclass
class _Kept:
    labels: Labels | None = None


def labels_of(pool: Pool, size: int) -> Labels:
    """Of the first `size` entries. They are current, since only a new answer changes a label."""
    kept = _kept(pool.pk, pool.created_at, size)
    old = kept.labels
    if old is None or old.stamp != _newest():
        kept.labels = old = _read(pool, size, old)
    return old


@functools.lru_cache(maxsize=8)  # five bytes an entry
def _kept(pool_id: int, created_at: datetime, size: int) -> _Kept:
    return _Kept()


def _newest(**among: int) -> _Stamp | None:
    row = Answer.objects.filter(**among).values_list("id", "created_at").last()
    return _Stamp(*row) if row else None


def _read(pool: Pool, size: int, old: Labels | None) -> Labels:
    last = answers_complete_up_to(pool.project_id)
    stamp = _newest(pk__lte=last)
    if old and old.stamp and last - old.stamp.id < size and old.stamp == _newest(pk=old.stamp.id):
        newer = Answer.objects.filter(pk__gt=old.stamp.id).values("image")
        entries = entries_by_image(pool, size).filter(image__in=newer)
        classes, states = old.classes.copy(), old.states.copy()
    else:
        entries = entries_with_labels(pool, size)
        classes, states = np.full(size, UNLABELLED, np.int32), np.zeros(size, np.uint8)
    for index, state, category in entries.values_list(*_COLUMNS).iterator():
        classes[index], states[index] = label_code(state, category), STATES.get(state, 0)
    return Labels(classes, states, stamp)
