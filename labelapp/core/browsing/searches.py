"""Searches as filters. Cleaning a value raises `Preparing` while its search needs a job."""

from collections.abc import Callable

import numpy as np

from labelapp.core.browsing.facets import Filter
from labelapp.core.browsing.table import Table
from labelapp.core.pools.models import Pool
from labelapp.core.search import queries


def _filter(name: str, title: str, search: Callable[[Pool, str], queries.Search]) -> Filter:
    def clean(table: Table, value: str) -> str:
        search(table.pool, value)
        return value

    def select(table: Table, value: str) -> np.ndarray:
        entries = search(table.pool, value).found().rows
        return entries[entries < table.size]

    return Filter(name=name, title=title, select=select, clean=clean, orders=True)


LIKE = _filter("like", "Like", queries.like)
TEXT = _filter("text", "Looks like", queries.described)
