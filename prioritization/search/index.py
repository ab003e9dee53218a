"""Finds the nearest vectors at a cost that hardly grows with their number.

It is an inverted file (Sivic and Zisserman, 2003): k-means parts the vectors into *lists*, each
stored in one piece, and a search reads only the lists whose centres are nearest.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from prioritization.signals.disk import spill
from prioritization.signals.store import Signals, blocks

LIST_ROWS = 500  # on average
SCANNED = 20_000  # rows that a search reads. With no more than these, it is exact.
_MOST_LISTS = 4096
_SAMPLE_PER_LIST, _ROUNDS = 32, 5
_READ_AT_ONCE = 4096


class Found(NamedTuple):
    rows: np.ndarray  # the nearest first
    cosines: np.ndarray


class Index:
    """Over what `build` returned. The arrays may be on disk, as only slices of them are taken."""

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self._arrays = arrays

    def __len__(self) -> int:
        return len(self._arrays["rows"])

    @cached_property
    def centres(self) -> np.ndarray:
        return self._arrays["centres"][:]

    @cached_property
    def lists(self) -> np.ndarray:
        """Each row's list, in two bytes."""
        return self._arrays["lists"][:]

    def vector(self, row: int) -> np.ndarray:
        place = int(self._arrays["places"][row : row + 1][0])
        return self._arrays["vectors"][place : place + 1][0].astype(np.float32)

    def nearest(
        self,
        query: np.ndarray,
        count: int,
        *,
        among: np.ndarray | None = None,
        scanned: int = SCANNED,
    ) -> Found:
        """`among` is a mask of the rows that may be found. Ties come in the rows' order."""
        query, starts = unit(query), self._arrays["starts"][:]
        sizes = offered = np.diff(starts)
        if among is not None:
            offered = np.bincount(self.lists[among], minlength=len(sizes))
        order = np.argsort(-(self.centres @ query), kind="stable")
        order = order[offered[order] > 0]
        last = max(
            sizes[order].cumsum().searchsorted(scanned), offered[order].cumsum().searchsorted(count)
        )
        parts = [Found(np.empty(0, np.int32), np.empty(0, np.float32))]
        for piece in _pieces(starts, order[: last + 1]):
            rows, vectors = self._arrays["rows"][piece], self._arrays["vectors"][piece]
            if among is not None:
                rows, vectors = rows[among[rows]], vectors[among[rows]]
            # Not BLAS, whose last bits follow a row's place, so that equal vectors would not tie.
            parts.append(Found(rows, np.einsum("ij,j->i", vectors.astype(np.float32), query)))
        rows, cosines = map(np.concatenate, zip(*parts, strict=True))
        best = np.lexsort((rows, -cosines))[:count]
        return Found(rows[best], cosines[best].clip(-1, 1))


def build(
    vectors: np.ndarray, *, earlier: Index | None = None, list_rows: int = LIST_ROWS
) -> Signals:
    """The arrays of an `Index`, from (N, width) vectors that may be a `DiskArray`. N is 1 or more.

    `earlier` is the index of the first of these vectors. Its rows stay in their lists, until those
    would be twice as long as they should.
    """
    size = len(vectors)
    wanted = min(_MOST_LISTS, -(-size // list_rows))
    if earlier and wanted <= 2 * len(earlier.centres):
        centres, known = earlier.centres, earlier.lists
    else:
        centres, known = _centres(vectors, wanted), np.empty(0, np.uint16)
    new = (np.arange(rows.start, rows.stop) + len(known) for rows in blocks(size - len(known)))
    lists = np.concatenate([known, *(_lists_of(unit(vectors[rows]), centres) for rows in new)])
    order = np.argsort(lists, kind="stable").astype(np.int32)
    places = np.empty(size, np.int32)
    places[order] = np.arange(size)
    in_order = ({"vectors": unit(vectors[order[rows]]).astype(np.float16)} for rows in blocks(size))
    return spill(in_order) | {
        "centres": centres,
        "starts": np.append(0, np.bincount(lists, minlength=len(centres)).cumsum()),
        "lists": lists,
        "rows": order,
        "places": places,
    }


def unit(vectors: np.ndarray) -> np.ndarray:
    """float32 of length 1. One that is zero or not finite becomes zero, and so is like no other."""
    vectors = vectors.astype(np.float32)
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    is_sound = np.isfinite(lengths) & (lengths > 0)
    return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=is_sound)


def _centres(vectors: np.ndarray, count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    size = min(len(vectors), count * _SAMPLE_PER_LIST)
    sample = unit(vectors[rng.choice(len(vectors), size, replace=False)])
    centres = sample[:count].copy()
    for _ in range(_ROUNDS):
        lists = np.concatenate([_lists_of(sample[rows], centres) for rows in blocks(size)])
        for number in np.unique(lists):
            centres[number] = unit(sample[lists == number].sum(axis=0))
    return centres


def _lists_of(vectors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return (vectors @ centres.T).argmax(axis=1).astype(np.uint16)


def _pieces(starts: np.ndarray, lists: np.ndarray) -> list[slice]:
    """Lists that lie end to end take one read, as each may be a request to a storage server."""
    is_read = np.zeros(len(starts) + 1, bool)
    is_read[lists + 1] = True
    runs = starts[np.flatnonzero(np.diff(is_read))].reshape(-1, 2).tolist()
    return [
        slice(first, min(first + _READ_AT_ONCE, stop))
        for start, stop in runs
        for first in range(start, stop, _READ_AT_ONCE)
    ]
