"""What a pool's file names say, by entry index. They never change, so each process keeps it."""

import functools
import unicodedata
from datetime import datetime

import numpy as np
from django.db.models import Q

from labelapp.core.cases.selectors import folder_of
from labelapp.core.pools.models import Entry, Pool


def folders_of(pool: Pool, size: int) -> tuple[np.ndarray, dict[int, str]]:
    """Each entry's folder as a number, and the folders' names."""
    return _folders(pool.pk, pool.created_at, size)


def places_by_name(pool: Pool, size: int) -> np.ndarray:
    """Each entry's place in the order of the names."""
    return _places(pool.pk, pool.created_at, size)


def names_holding(pool: Pool, size: int, text: str) -> np.ndarray:
    """A mask. An accent matches however the file's system wrote it."""
    spellings = {unicodedata.normalize(form, text) for form in ("NFC", "NFD")}
    holds = Q(*(("file_name__icontains", each) for each in spellings), _connector=Q.OR)
    found = pool.entries.filter(holds, index__lt=size).values_list("index", flat=True)
    mask = np.zeros(size, bool)
    mask[np.fromiter(found.iterator(), np.int32)] = True
    return mask


@functools.lru_cache(maxsize=8)
def _folders(pool_id: int, created_at: datetime, size: int) -> tuple[np.ndarray, dict[int, str]]:
    entries = Entry.objects.filter(pool=pool_id, index__lt=size).order_by("index")
    numbers: dict[str, int] = {}
    folders = map(folder_of, entries.values_list("file_name", flat=True).iterator())
    codes = np.fromiter((numbers.setdefault(each, len(numbers)) for each in folders), np.int32)
    return codes, dict(enumerate(numbers))


@functools.lru_cache(maxsize=4)
def _places(pool_id: int, created_at: datetime, size: int) -> np.ndarray:
    entries = Entry.objects.filter(pool=pool_id, index__lt=size).order_by("file_name", "index")
    places = np.empty(size, np.int32)
    places[np.fromiter(entries.values_list("index", flat=True).iterator(), np.int32)] = range(size)
    return places
