"""Finds near-duplicates among many images, at a cost in proportion to their number."""

import tempfile
from collections.abc import Callable, Iterator
from importlib.metadata import version
from io import BufferedReader
from typing import IO, Any, NamedTuple, Self

import numpy as np

from prioritization.duplicates import likeness
from prioritization.images.thumbnails import THUMBNAIL

MATCHES = 2  # for each image

_MOST_DISTANCE = 0.02
# Digits, solar cells or a fixed camera's frames all look alike. So a near-duplicate must also stand
# out: from the next most similar images or, since those may be copies too, far more from the crowd.
_RIVALS, _MOST_OF_RIVAL_DISTANCE = slice(8, 11), 0.04
_CROWDS = ((slice(30, 33), 1e-3), (slice(100, 103), 3e-5))  # in a sample, the most similar first
_CROWD_SAMPLE = 300
_CANDIDATES = 24
_MOST_OUTLINE_DISTANCE = 0.15
_BATCH, _BLOCK = 512, 4096
# A search through every image costs less than a graph of them, until it is made this often.
_SEARCHES_BEFORE_GRAPH = 8192
_GRAPH: dict[str, Any] = {"connectivity": 12, "expansion_add": 32, "expansion_search": 32}
_WIDTH = likeness.OUTLINE_SIDE**2


class Pairs(NamedTuple):
    """Rows count the images in the order added. Sorted by `later`, and then by `distance`."""

    later: np.ndarray
    earlier: np.ndarray
    distance: np.ndarray


class Finder:
    """Holds the images' thumbnails in a temporary file. Use it in a `with` block."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._outlines = np.empty((_BLOCK, _WIDTH), np.float16)
        self._count = self._searches = self._in_graph = 0
        self._graph: Any = None
        self._saved_graph: memoryview | None = None
        self._restored = 0  # rows whose thumbnails are not in the file
        self._look_up: Callable[[np.ndarray], np.ndarray] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return self._count

    def add(self, thumbnails: np.ndarray) -> None:
        self._write(thumbnails)
        self._count += len(thumbnails)

    def find(self, thumbnails: np.ndarray) -> Pairs:
        """Their nearest near-duplicates among those added, and those before them in this array.

        They get the rows that adding them would give, but are not added.
        """
        self._write(thumbnails)
        stop = self._count + len(thumbnails)
        self._grow_graph(len(thumbnails))
        found = [
            self._pairs(np.arange(start, min(start + _BATCH, stop)), stop)
            for start in range(self._count, stop, _BATCH)
        ]
        empty = Pairs(np.empty(0, int), np.empty(0, int), np.empty(0))
        return Pairs(*map(np.concatenate, zip(empty, *found, strict=True)))

    def save(self, file: IO[bytes]) -> None:
        """In `saved_format`, and without the thumbnails, which are most of its size."""
        self._fill_graph()
        file.write(self._count.to_bytes(8, "little"))
        file.write(self._outlines[: self._count].data)
        file.write(self._graph.save())

    def restore(self, file: BufferedReader, look_up: Callable[[np.ndarray], np.ndarray]) -> None:
        """Into an empty finder. `look_up` gives the thumbnails of some of the saved rows."""
        count = self._count = self._in_graph = self._restored = int.from_bytes(
            file.read(8), "little"
        )
        self._outlines, self._look_up = np.empty((count + count // 2, _WIDTH), np.float16), look_up
        file.readinto(self._outlines[:count].data)
        # A search touches little of the graph, so it stays in the file until it has to grow.
        self._saved_graph = np.memmap(file, np.uint8, "r", file.tell()).data
        self._graph = _new_graph()
        self._graph.view(self._saved_graph)

    def _write(self, thumbnails: np.ndarray) -> None:
        start, stop = self._count, self._count + len(thumbnails)
        if stop > len(self._outlines):
            self._outlines = np.resize(self._outlines, (stop + stop // 2, _WIDTH))
        self._outlines[start:stop] = likeness.outlines(thumbnails)
        self._file.seek(start * THUMBNAIL.itemsize)
        self._file.write(thumbnails.tobytes())
        self._file.flush()

    def _thumbnails(self, rows: np.ndarray) -> np.ndarray:
        found = np.asarray(np.memmap(self._file, THUMBNAIL, "r")[rows])
        if self._look_up:
            found[rows < self._restored] = self._look_up(rows[rows < self._restored])
        return found

    def _vectors(self, rows: np.ndarray | slice) -> np.ndarray:
        vectors = self._outlines[rows].astype(np.float32)
        # Rounding has changed their lengths by more than tells look-alikes apart.
        return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)

    def _grow_graph(self, searches: int) -> None:
        self._searches += searches
        if self._searches > _SEARCHES_BEFORE_GRAPH:
            self._fill_graph()

    def _fill_graph(self) -> None:
        if self._in_graph == self._count:
            return
        if self._graph is None or self._saved_graph is not None:
            self._graph = _new_graph()
        if self._saved_graph is not None:
            self._graph.load(self._saved_graph)
            self._saved_graph = None
        rows = np.arange(self._in_graph, self._count)
        # Several threads would build a different graph each time.
        self._graph.add(rows, self._outlines[rows], threads=1)
        self._in_graph = self._count

    def _pairs(self, rows: np.ndarray, total: int) -> Pairs:
        own, candidates = self._thumbnails(rows), self._candidates(rows)
        guesses = likeness.outline_distances(own, self._vectors(candidates))
        guesses[candidates >= rows[:, None]] = np.inf
        order = np.argsort(guesses, axis=1, kind="stable")
        candidates, guesses = (np.take_along_axis(x, order, 1) for x in (candidates, guesses))
        at, place = np.nonzero(guesses[:, :MATCHES] <= _MOST_OUTLINE_DISTANCE)
        distance = likeness.distances(own[at], self._thumbnails(candidates[at, place]))
        is_close, limits = distance < _MOST_DISTANCE, np.zeros(len(rows))
        asked = np.unique(at[is_close])
        rivals = self._least_distance(rows[asked], candidates[asked, _RIVALS])
        limits[asked] = _MOST_OF_RIVAL_DISTANCE * rivals
        for places, share in _CROWDS:
            asked = np.unique(at[is_close & (distance >= limits[at])])
            crowd = self._crowd(rows[asked], total)[:, places]
            allowed = share * self._least_distance(rows[asked], crowd)
            limits[asked] = np.maximum(limits[asked], allowed)
        near = np.flatnonzero(is_close & (distance < limits[at]))
        near = near[np.lexsort((distance[near], at[near]))]
        return Pairs(rows[at[near]], candidates[at, place][near], distance[near])

    def _candidates(self, rows: np.ndarray) -> np.ndarray:
        """The earlier rows with the nearest outlines. A row's own number fills any spare place."""
        found = np.repeat(rows[:, None], _CANDIDATES, axis=1)
        cosines = np.full(found.shape, -2, np.float32)
        for more, their_cosines in self._nearest_by_part(rows):
            found, cosines = np.hstack([found, more]), np.hstack([cosines, their_cosines])
            best = np.argsort(-cosines, axis=1, kind="stable")[:, :_CANDIDATES]
            found, cosines = (np.take_along_axis(each, best, 1) for each in (found, cosines))
        return found

    def _nearest_by_part(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if self._in_graph:
            matches = self._graph.search(self._outlines[rows], _CANDIDATES, threads=1)
            keys, cosines = np.atleast_2d(matches.keys, 1 - matches.distances)
            unfilled = np.isnan(cosines)  # where the graph led to too few
            yield np.where(unfilled, 0, keys).astype(int), np.where(unfilled, -3, cosines)
        vectors = self._vectors(rows)
        for start in range(self._in_graph, rows[-1], _BLOCK):
            stop = min(start + _BLOCK, rows[-1])
            cosines = vectors @ self._vectors(slice(start, stop)).T
            if stop > rows[0]:
                cosines[np.arange(start, stop) >= rows[:, None]] = -3
            count = min(_CANDIDATES, stop - start)
            best = np.argpartition(cosines, -count, axis=1)[:, -count:]
            yield start + best, np.take_along_axis(cosines, best, 1)

    def _crowd(self, rows: np.ndarray, total: int) -> np.ndarray:
        sample = np.linspace(0, total - 1, min(total, _CROWD_SAMPLE)).astype(int)
        return sample[np.argsort(-self._vectors(rows) @ self._vectors(sample).T)]

    def _least_distance(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """From each row to its `others`. With none but itself, that of unrelated pictures."""
        own = self._thumbnails(np.repeat(rows, others.shape[1]))
        apart = likeness.distances(own, self._thumbnails(others.ravel())).reshape(others.shape)
        return apart.min(axis=1, initial=likeness.UNRELATED, where=others != rows[:, None])


def _new_graph() -> Any:
    from usearch.index import Index  # Web processes import this module, and never search.

    return Index(ndim=_WIDTH, metric="cos", dtype="f16", enable_key_lookups=False, **_GRAPH)


def saved_format() -> str:
    """A finder can be restored only while this stays the same."""
    return f"1, USearch {version('usearch')}"


def near_duplicates(thumbnails: np.ndarray) -> Pairs:
    """Each image's nearest near-duplicates among the images before it."""
    found = []
    with Finder() as finder:
        for start in range(0, max(len(thumbnails), 1), _BLOCK):
            found.append(finder.find(block := thumbnails[start : start + _BLOCK]))
            finder.add(block)
    return Pairs(*map(np.concatenate, zip(*found, strict=True)))
