"""The orders in which a listing can come. Ties stay in the pool's order."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from labelapp.core.browsing.facets import Needs
from labelapp.core.browsing.file_names import places_by_name
from labelapp.core.browsing.table import Table
from labelapp.core.ranking import arrays


class Order(NamedTuple):
    title: str
    keys: Callable[[Table, np.ndarray], np.ndarray]  # of these entries. The lowest comes first.
    needs: Needs = Needs.POOL


def _ranks(table: Table, entries: np.ndarray) -> np.ndarray:
    assert table.ranker
    return arrays.whole(arrays.ranks(table.ranker))[entries]


POOL_ORDER, MOST_CONFIDENT, BY_RANK = "pool", "confident", "rank"
ORDERS = {
    POOL_ORDER: Order("As uploaded", lambda table, at: at),
    "name": Order("By file name", lambda table, at: places_by_name(table.pool, table.size)[at]),
    MOST_CONFIDENT: Order(
        "Most confident first", lambda table, at: -table.confidences[at], Needs.PREDICTIONS
    ),
    "unsure": Order(
        "Least confident first", lambda table, at: table.confidences[at], Needs.PREDICTIONS
    ),
    BY_RANK: Order("In the queue's order", _ranks, Needs.PREDICTIONS),
}


def lowest_first(keys: np.ndarray, count: int) -> np.ndarray:
    """The places of the lowest `count` keys, without sorting the others."""
    if count >= len(keys):
        return keys.argsort(kind="stable")
    near = np.flatnonzero(~(keys > np.partition(keys, count)[count]))
    return near[keys[near].argsort(kind="stable")][:count]
