"""The searches. Each reads a part of an index's file, which no process keeps."""

from dataclasses import dataclass

import numpy as np

from labelapp.base import columns
from labelapp.base.errors import clean_line
from labelapp.core.jobs.models import Job
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Pool
from labelapp.core.search import indexes, names, phrases
from labelapp.core.search.indexes import Kind
from labelapp.core.search.models import Phrase, SearchIndex
from labelapp.core.search.waiting import Preparing
from prioritization.errors import InputError
from prioritization.search.index import SCANNED, Found

MOST_FOUND = 1000
# Words lie far from every image, so the images that suit them are spread over more lists.
_SCANNED_FOR_WORDS = 3 * SCANNED


@dataclass(frozen=True)
class Search:
    """One that can be answered at once. Making one raises `Preparing` until then."""

    stored: SearchIndex
    vector: np.ndarray
    entry: int | None = None  # that it looks for the like of

    def found(self) -> Found:
        """The nearest entries of the whole pool. The one that was given comes first."""
        index = indexes.opened(self.stored)
        if self.entry is None:
            return index.nearest(self.vector, MOST_FOUND, scanned=_SCANNED_FOR_WORDS)
        rows, cosines = index.nearest(self.vector, MOST_FOUND)
        others = np.flatnonzero(rows != self.entry)[: MOST_FOUND - 1]
        return Found(np.append(self.entry, rows[others]), np.append(1, cosines[others]))


def like(pool: Pool, file_name: str) -> Search:
    stored = indexes.stored_index(pool, Kind.LIKENESS)
    entry = names.entry_named(columns.of(stored.file), file_name) if stored.file else None
    if entry is None:  # A mistyped name starts no work.
        named = pool_entries(pool).filter(file_name__in=names.spellings(file_name))
        entry = named.values_list("index", flat=True).first()
    if entry is None:
        _wait_for_images(pool)
        raise InputError(f"{pool.title} has no image named {file_name!r}.")
    stored = indexes.current_index(pool, Kind.LIKENESS)
    vector = indexes.opened(stored).vector(entry)
    if stored.left_out and not vector.any():
        raise InputError(f"The file of {file_name} has changed or gone, so nothing is like it.")
    return Search(stored, vector, entry)


def described(pool: Pool, text: str) -> Search:
    text = clean_line(" ".join(text.split()), "The text to search for", Phrase.LENGTH)
    indexes.encoder_for(Kind.WORDS)
    if not pool.size:
        _wait_for_images(pool)
        raise InputError(f"{pool.title} has no images to search.")
    stored = indexes.current_index(pool, Kind.WORDS)
    [vector] = phrases.vectors_of(pool.project_id, [text.lower()])
    return Search(stored, vector)


def nearest_among(stored: SearchIndex, entry: int, among: np.ndarray, count: int) -> np.ndarray:
    """Other entries, of those in a mask. The mask may end before the index does."""
    index = indexes.opened(stored)
    among = np.pad(among, (0, len(index) - len(among)))
    among[entry] = False
    return index.nearest(index.vector(entry), count, among=among).rows


def _wait_for_images(pool: Pool) -> None:
    if importing := Job.objects.filter(segment__pool=pool, state__in=Job.ACTIVE).first():
        raise Preparing(importing)
