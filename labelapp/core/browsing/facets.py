"""What a filter is. One whose values can be listed and counted is a *facet*."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Protocol

import numpy as np

from labelapp.core.browsing.table import Table
from prioritization.exchange.binning import Column


class Needs(Enum):
    POOL = "a pool"
    QUEUE = "a queue"
    PREDICTIONS = "a queue's predictions"
    COMPARISON = "a comparison of two versions"

    def suits(self, table: Table) -> bool:
        """Whether it is met, or will be once the images are scored."""
        if self is Needs.COMPARISON:
            return table.is_comparison
        return self is Needs.POOL or table.queue is not None

    def is_met(self, table: Table) -> bool:
        return self.suits(table) and (self in (Needs.POOL, Needs.QUEUE) or bool(table.ranker))


class Values(Protocol):
    def select(self, value: str) -> np.ndarray:
        """A mask, or indices."""

    def counts(self, within: np.ndarray) -> dict[str, int]:
        """Of the entries in this mask, in the order in which to list them."""


@dataclass(frozen=True)
class Codes:
    """Values of which each entry has at most one. The commonest is listed first."""

    codes: np.ndarray  # by entry index
    names: Mapping[int, str]  # A code that is not here stands for no value.

    def select(self, value: str) -> np.ndarray:
        code = next((code for code, name in self.names.items() if name == value), None)
        return np.zeros(len(self.codes), bool) if code is None else self.codes == code

    def counts(self, within: np.ndarray) -> dict[str, int]:
        codes, counts = np.unique(self.codes[within], return_counts=True)
        pairs = sorted(zip(codes.tolist(), counts.tolist(), strict=True), key=lambda x: -x[1])
        return {self.names[code]: count for code, count in pairs if code in self.names}


@dataclass(frozen=True)
class ColumnValues:
    """Ranges and dates are listed in their order. A column with one value lists nothing."""

    column: Column

    def select(self, value: str) -> np.ndarray:
        values = self.column.values
        return self.column.codes == (values.index(value) if value in values else -1)

    def counts(self, within: np.ndarray) -> dict[str, int]:
        codes, values = self.column.codes, self.column.values
        if len(values) < 2:
            return {}
        counts = np.bincount(codes[within], minlength=len(values)).tolist()
        pairs = list(zip(values, counts, strict=True))
        return dict(sorted(pairs, key=lambda x: -x[1]) if self.column.kind == "text" else pairs)


@dataclass(frozen=True)
class Sets:
    """Values that may overlap, each with a mask or with its distinct indices."""

    entries: Mapping[str, np.ndarray]

    def select(self, value: str) -> np.ndarray:
        return self.entries.get(value, np.empty(0, np.int32))

    def counts(self, within: np.ndarray) -> dict[str, int]:
        return {value: int(np.count_nonzero(within[own])) for value, own in self.entries.items()}


def _as_it_is(table: Table, value: str) -> str:
    return value


@dataclass(frozen=True, kw_only=True)
class Filter:
    """Give it `values` to have them listed with their counts, or `select`, or both."""

    name: str  # in the address
    title: str
    values: Callable[[Table], Values] | None = None
    select: Callable[[Table, str], np.ndarray] | None = None  # a mask, or distinct indices
    clean: Callable[[Table, str], str] = _as_it_is  # raises InputError
    needs: Needs = Needs.POOL
    texts: Mapping[str, str] = field(default_factory=dict)  # for values that do not read well
    describe: Callable[[str], str] = str  # for those that cannot be listed in `texts`
    orders: bool = False  # The order of the indices that it selects is the listing's.

    def entries(self, table: Table, value: str) -> np.ndarray:
        if not self.needs.is_met(table):
            return np.empty(0, np.int32)
        if self.select:
            return self.select(table, value)
        assert self.values
        return self.values(table).select(value)

    def text(self, value: str) -> str:
        return self.texts.get(value) or self.describe(value)
