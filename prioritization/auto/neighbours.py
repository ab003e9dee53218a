"""Finds the nearest images in the last hidden layer, at a cost in proportion to the pool.

A large pool is cut into regions of like images, and only one region is in memory at a time.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from usearch.index import Index

from prioritization.signals import store

NEIGHBOURS = 10
EXACT_UP_TO = 10_000  # queries; an index costs more to build than it saves for fewer
REGION = 50_000
_QUERY_BLOCK_VALUES = 2**21
_GRAPH: dict[str, Any] = {"connectivity": 16, "expansion_add": 40, "expansion_search": 32}
_NEVER = -2  # below any cosine


class Nearest(NamedTuple):
    rows: np.ndarray
    cosines: np.ndarray


class Space:
    """Hidden activations as unit vectors from a pool's centre: a dot product is a cosine."""

    def __init__(self, pool: np.ndarray) -> None:
        self._pool = pool
        self._centre = pool[store.sample_rows(len(pool))].mean(axis=0, dtype=np.float32)

    def directions(self, hidden: np.ndarray) -> np.ndarray:
        return unit_rows(hidden - self._centre)

    def regions(self) -> Iterator[np.ndarray]:
        """The pool's rows, cut in two between its clusters until each side is small enough."""
        nobody = self._pool[:0]
        return (rows for rows, _ in self._cut(_numbers(self._pool), nobody, _numbers(nobody)))

    def within(self, region: np.ndarray) -> Nearest:
        """For each row of the region, others of it, by their places in `region`."""
        vectors = self._of(self._pool, region)
        return _nearest(vectors, vectors, max(1, min(NEIGHBOURS, len(region) - 1)), is_same=True)

    def around(self, hidden: np.ndarray) -> Nearest:
        """For each of another pool's images, rows of this pool, in the region where it falls."""
        count = min(NEIGHBOURS, len(self._pool))
        found = Nearest(*(np.empty((len(hidden), count), kind) for kind in (np.int32, np.float32)))
        for region, visitors in self._cut(_numbers(self._pool), hidden, _numbers(hidden)):
            for start in range(0, len(visitors), REGION):
                rows = visitors[start : start + REGION]
                queries, targets = self._of(hidden, rows), self._of(self._pool, region)
                places, found.cosines[rows] = _nearest(queries, targets, count, is_same=False)
                found.rows[rows] = region[places]
        return found

    def _cut(
        self, rows: np.ndarray, others: np.ndarray, visitors: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each region of these rows, with the `visitors` (rows of `others`) that fall in it."""
        if len(rows) <= REGION:
            yield rows, visitors
            return
        first, second = _two_centres(self._of(self._pool, rows[store.sample_rows(len(rows))]))
        along = self._along(second - first, self._pool, rows)
        # A lopsided cut would gain nothing, and equal vectors must be parted too.
        before = (along < (second @ second - first @ first) / 2).sum()
        cut = np.clip(before, len(rows) // 4, len(rows) - len(rows) // 4)
        order = np.argsort(along, kind="stable")
        border = along[order[cut - 1 : cut + 1]].mean()
        is_before = self._along(second - first, others, visitors) < border
        sides = np.sort(rows[order[:cut]]), np.sort(rows[order[cut:]])
        del along, order  # or each level would hold its own while the regions are searched
        yield from self._cut(sides[0], others, visitors[is_before])
        yield from self._cut(sides[1], others, visitors[~is_before])

    def _along(self, axis: np.ndarray, hidden: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([self._of(hidden, rows[n]) @ axis for n in store.blocks(len(rows))])

    def _of(self, hidden: np.ndarray, rows: np.ndarray) -> np.ndarray:
        vectors = np.empty((len(rows), len(self._centre)), np.float32)
        for block in store.blocks(len(rows)):
            vectors[block] = self.directions(hidden[rows[block]])
        return vectors


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _numbers(hidden: np.ndarray) -> np.ndarray:
    return np.arange(len(hidden), dtype=np.int32)


def _two_centres(sample: np.ndarray) -> np.ndarray:
    if (sample == sample[0]).all():
        return sample[:2]
    # Rounded, since the last bits follow the number of threads.
    return KMeans(2, n_init=2, random_state=0).fit(sample).cluster_centers_.round(3)


def _top(cosines: np.ndarray, count: int) -> Nearest:
    best = np.argpartition(cosines, -count, axis=1)[:, -count:]
    return Nearest(best.astype(np.int32), np.take_along_axis(cosines, best, axis=1))


def _nearest(queries: np.ndarray, targets: np.ndarray, count: int, *, is_same: bool) -> Nearest:
    search = _exactly if len(queries) <= EXACT_UP_TO else _by_index
    return search(queries, targets, count, is_same=is_same)


def _exactly(queries: np.ndarray, targets: np.ndarray, count: int, *, is_same: bool) -> Nearest:
    found, step = [], max(1, _QUERY_BLOCK_VALUES // len(targets))
    for start in range(0, len(queries), step):
        cosines = queries[start : start + step] @ targets.T
        if is_same:
            np.fill_diagonal(cosines[:, start:], _NEVER)
        found.append(_top(cosines, count))
    return Nearest(*map(np.concatenate, zip(*found, strict=True)))


def _by_index(queries: np.ndarray, targets: np.ndarray, count: int, *, is_same: bool) -> Nearest:
    index = Index(
        ndim=targets.shape[1], metric="cos", dtype="f16", enable_key_lookups=False, **_GRAPH
    )
    # Several threads would build a different graph each time.
    index.add(np.arange(len(targets)), targets, threads=1)
    found = []
    for block in store.blocks(len(queries)):
        matches = index.search(queries[block], count + is_same, threads=1)
        rows, cosines = np.atleast_2d(matches.keys, 1 - matches.distances)
        unfilled = np.isnan(cosines)  # where the graph led to too few
        rows[unfilled], cosines[unfilled] = 0, -1
        if is_same:
            cosines[rows == np.arange(block.start, block.stop)[:, None]] = _NEVER
        top = _top(cosines, count)
        found.append(Nearest(np.take_along_axis(rows, top.rows, axis=1).astype(np.int32), top[1]))
    return Nearest(*map(np.concatenate, zip(*found, strict=True)))
