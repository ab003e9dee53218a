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
EXACT_UP_TO = 10_000  # images; an index costs more to build than it saves for fewer
REGION = 50_000
_QUERY_BLOCK_VALUES = 2**21
_GRAPH: dict[str, Any] = {"connectivity": 16, "expansion_add": 40, "expansion_search": 32}
_NEVER = -2  # below any cosine


class Nearest(NamedTuple):
    rows: np.ndarray
    cosines: np.ndarray


class Space:
    """Activations or embeddings as unit vectors from a pool's centre: a dot product is a cosine."""

    def __init__(self, pool: np.ndarray) -> None:
        self._pool = pool
        self._centre = pool[store.sample_rows(len(pool))].mean(axis=0, dtype=np.float32)
        self.width = len(self._centre)

    def directions(self, hidden: np.ndarray) -> np.ndarray:
        return unit_rows(hidden - self._centre)

    def regions(self) -> Iterator[np.ndarray]:
        """The pool's rows, cut in two between its clusters until each side is small enough."""
        return self._cut(np.arange(len(self._pool), dtype=np.int32))

    def within(self, region: np.ndarray) -> Nearest:
        """For each row of the region, others of it, by their places in `region`."""
        search = _exactly if len(region) <= EXACT_UP_TO else _by_index
        return search(self._of(region), max(1, min(NEIGHBOURS, len(region) - 1)))

    def _cut(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        if len(rows) <= REGION:
            yield rows
            return
        first, second = _two_centres(self._of(rows[store.sample_rows(len(rows))]))
        axis = second - first
        along = np.concatenate([self._of(rows[n]) @ axis for n in store.blocks(len(rows))])
        # A lopsided cut would gain nothing, and equal vectors must be parted too.
        before = (along < (second @ second - first @ first) / 2).sum()
        cut = np.clip(before, len(rows) // 4, len(rows) - len(rows) // 4)
        order = np.argsort(along, kind="stable")
        sides = np.sort(rows[order[:cut]]), np.sort(rows[order[cut:]])
        del along, order  # or each level would hold its own while the regions are searched
        for side in sides:
            yield from self._cut(side)

    def _of(self, rows: np.ndarray) -> np.ndarray:
        vectors = np.empty((len(rows), self.width), np.float32)
        for block in store.blocks(len(rows)):
            vectors[block] = self.directions(self._pool[rows[block]])
        return vectors


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _two_centres(sample: np.ndarray) -> np.ndarray:
    if (sample == sample[0]).all():
        return sample[:2]
    # Rounded, since the last bits follow the number of threads.
    return KMeans(2, n_init=2, random_state=0).fit(sample).cluster_centers_.round(3)


def _top(cosines: np.ndarray, count: int) -> Nearest:
    best = np.argpartition(cosines, -count, axis=1)[:, -count:]
    return Nearest(best.astype(np.int32), np.take_along_axis(cosines, best, axis=1))


def _exactly(vectors: np.ndarray, count: int) -> Nearest:
    found, step = [], max(1, _QUERY_BLOCK_VALUES // len(vectors))
    for start in range(0, len(vectors), step):
        cosines = vectors[start : start + step] @ vectors.T
        np.fill_diagonal(cosines[:, start:], _NEVER)
        found.append(_top(cosines, count))
    return Nearest(*map(np.concatenate, zip(*found, strict=True)))


def _by_index(vectors: np.ndarray, count: int) -> Nearest:
    index = Index(
        ndim=vectors.shape[1], metric="cos", dtype="f16", enable_key_lookups=False, **_GRAPH
    )
    # Several threads would build a different graph each time.
    index.add(np.arange(len(vectors)), vectors, threads=1)
    found = []
    for block in store.blocks(len(vectors)):
        matches = index.search(vectors[block], count + 1, threads=1)
        rows, cosines = np.atleast_2d(matches.keys, 1 - matches.distances)
        unfilled = np.isnan(cosines)  # where the graph led to too few
        rows[unfilled], cosines[unfilled] = 0, -1
        cosines[rows == np.arange(block.start, block.stop)[:, None]] = _NEVER
        top = _top(cosines, count)
        found.append(Nearest(np.take_along_axis(rows, top.rows, axis=1).astype(np.int32), top[1]))
    return Nearest(*map(np.concatenate, zip(*found, strict=True)))
