"""A pool's entries."""

from django.db import connection
from django.db.models import F, QuerySet

from labelapp.core.pools.models import Entry, Pool


def pool_entries(pool: Pool) -> QuerySet[Entry]:
    """Entries of complete segments only."""
    return Entry.objects.filter(pool=pool, index__lt=pool.size)


def entries_by_image(pool: Pool, size: int | None = None) -> QuerySet[Entry]:
    """`pool_entries`, for queries that should reach them from a few images.

    SQLite knows no table's size, and would walk the pool. A sum hides the pool's index from it.
    """
    size = pool.size if size is None else size
    if connection.vendor != "sqlite":
        return Entry.objects.filter(pool=pool, index__lt=size)
    rows = Entry.objects.alias(owner=F("pool") + 0, place=F("index") + 0)
    return rows.filter(owner=pool.pk, place__lt=size)
