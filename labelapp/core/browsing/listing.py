"""The entries of a table that match some filters, in order."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from labelapp.core.browsing.columns import OF_A_TABLE
from labelapp.core.browsing.filters import filters_of
from labelapp.core.browsing.orders import MOST_CONFIDENT, ORDERS, POOL_ORDER, lowest_first
from labelapp.core.browsing.table import Table
from labelapp.core.browsing.tiles import Tile, tiles_of
from prioritization.errors import InputError

Query = Mapping[str, Sequence[str]]  # An entry must have one of the values of each filter.
_ABOUT_MISTAKES = {"change", "status"}


class Listing:
    """Sliced, it gives entry indices, so that a `Paginator` takes it. Bad values: InputError."""

    def __init__(self, table: Table, query: Query, sort: str = "") -> None:
        self.table, self.filters = table, filters_of(table.pool)
        if gone := {x for x in query if x.startswith(OF_A_TABLE)} - self.filters.keys():
            raise InputError(f"The pool has no column {min(gone).removeprefix(OF_A_TABLE)!r}.")
        cleaned = {name: self._cleaned(name, query.get(name, ())) for name in self.filters}
        self.query = {name: values for name, values in cleaned.items() if values}
        if sort and sort not in ORDERS:
            raise InputError(f"Sort by one of {', '.join(ORDERS)}, and not by {sort!r}.")
        self.sort = sort if sort and ORDERS[sort].needs.is_met(table) else self._usual_sort()

    def __len__(self) -> int:
        return self.table.size if self._is_whole else len(self._matching)

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(len(self))
        if self._is_whole and self.sort == POOL_ORDER:
            return np.arange(start, stop)
        found = self._matching
        if not self.sort:
            return found[start:stop]
        return found[lowest_first(ORDERS[self.sort].keys(self.table, found), stop)[start:]]

    def tiles(self, start: int, stop: int) -> list[Tile]:
        return tiles_of(self.table, self[start:stop])

    def counts(self, name: str) -> dict[str, int]:
        """How many entries each value of a facet would leave, with the other filters in force."""
        facet = self.filters[name]
        if facet.values is None or not facet.needs.is_met(self.table):
            return {}
        return facet.values(self.table).counts(self._within(self.query.keys() - {name}))

    @property
    def ordering_filter(self) -> str | None:
        return next((name for name in self.query if self.filters[name].orders), None)

    @cached_property
    def _is_whole(self) -> bool:
        return not (self.query or self.table.without_row.any())

    def _cleaned(self, name: str, values: Sequence[str]) -> list[str]:
        own, values = self.filters[name], [each for each in values if each]
        if values and not own.needs.suits(self.table):
            raise InputError(f"The filter {name!r} needs {own.needs.value}.")
        cleaned = (own.clean(self.table, each) for each in values)
        return [each for each in dict.fromkeys(cleaned) if each]

    def _usual_sort(self) -> str:
        """Empty for the order of a filter."""
        if self.ordering_filter:
            return ""
        judged = {"bugs", "right", "labelled"}.intersection(self.query.get("show", ()))
        is_about_mistakes = judged or _ABOUT_MISTAKES.intersection(self.query)
        return MOST_CONFIDENT if self.table.ranker and is_about_mistakes else POOL_ORDER

    @cached_property
    def _selected(self) -> dict[str, list[np.ndarray]]:
        return {
            name: [self.filters[name].entries(self.table, each) for each in values]
            for name, values in self.query.items()
        }

    def _within(self, names: Iterable[str]) -> np.ndarray:
        mask = self.table.without_row == ("rows" in self.query)
        for name in names:
            mask &= functools.reduce(np.logical_or, map(self.table.mask_of, self._selected[name]))
        return mask

    @cached_property
    def _matching(self) -> np.ndarray:
        mask = self._within(self.query)
        if self.sort or self.ordering_filter is None:
            return np.flatnonzero(mask)
        listed = np.concatenate(self._selected[self.ordering_filter])
        listed = listed[np.sort(np.unique(listed, return_index=True)[1])]
        return listed[mask[listed]]
