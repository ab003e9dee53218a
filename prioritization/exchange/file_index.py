"""Find the file of a pool that a label file means."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from prioritization.archives.disk_list import PagedList, in_batches
from prioritization.archives.members import clean_name
from prioritization.errors import InputError, encoding_hint
from prioritization.images.entries import page_name

IMAGE_ENDING = re.compile(
    r"\.(?<=[^/]\.)(png|jpe?g|jfif|mpo|webp|gif|bmp|tiff?|p[bgpn]m|jp2|j2k|avif|hei[cf]"
    r"|dcm|dicom)\Z",
    re.IGNORECASE,
)
NO_FILE, SEVERAL_FILES = -1, -2  # in place of a position

_ABSOLUTE = re.compile(r"/|[A-Za-z][\w+.-]*:/")
_MOST_CANDIDATES = 100
_without_extension = partial(IMAGE_ENDING.sub, "")


class _Table:
    """Positions by key, in twelve bytes a key, as it holds only the keys' 64-bit hashes."""

    def __init__(self, batches: Iterable[tuple[np.ndarray, list[str]]]) -> None:
        parts = [(positions, _hashes(keys)) for positions, keys in batches]
        positions = np.concatenate([np.zeros(0, np.int32), *(each for each, _ in parts)])
        hashes = np.concatenate([_hashes([]), *(each for _, each in parts)])
        order = hashes.argsort()
        self.positions, self._hashes = positions[order], hashes[order]

    def find(self, keys: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """For each key, where its files start in `positions`, and how many there are."""
        hashes = _hashes(keys)
        starts = self._hashes.searchsorted(hashes)
        return starts, self._hashes.searchsorted(hashes, "right") - starts


class FileIndex:
    """Tries the whole path, the end of a path, a path without its extension, an absolute path.

    It is fast for many names at once, and slow for one at a time.
    """

    def __init__(self, file_names: Iterable[str]) -> None:
        self.names = PagedList(map(clean_name, file_names))

    @cached_property
    def _by_path(self) -> _Table:
        return _Table(self._numbered())

    @cached_property
    def _by_ending(self) -> _Table:
        return _Table(each for batch in self._numbered() for each in _endings(*batch))

    @cached_property
    def _by_stem(self) -> _Table:
        return _Table(self._numbered(_without_extension))

    @cached_property
    def _by_stem_ending(self) -> _Table:
        batches = self._numbered(_without_extension)
        return _Table(each for batch in batches for each in _endings(*batch))

    def positions(self, file_names: Sequence[str]) -> np.ndarray:
        """For each name its file's position, NO_FILE or SEVERAL_FILES."""
        found = np.full(len(file_names), NO_FILE, np.int32)
        for rows, table, starts, counts in self._matches(file_names):
            found[rows] = np.where(counts > 1, SEVERAL_FILES, table.positions[starts])
        return found

    def candidates(self, file_name: str) -> list[int]:
        for _, table, (start,), (count,) in self._matches([file_name]):
            return np.sort(table.positions[start : start + count])[:_MOST_CANDIDATES].tolist()
        return []

    def has_any(self, file_names: Iterable[str]) -> bool:
        return any((self.positions(each) != NO_FILE).any() for each in in_batches(file_names))

    def position(self, file_name: str) -> int:
        found = self.candidates(file_name)
        if not found and self.candidates(first_page := page_name(file_name, 0)):
            raise InputError(
                f"{file_name!r} has several pages, which may differ in class. Give each a row, "
                f"with a name such as {first_page!r}."
            )
        if not found:
            raise InputError(
                f"The pool has no file {file_name!r}. Use its path in the upload."
                + encoding_hint(file_name)
            )
        if len(found) > 1:
            first, second = (self.names[position] for position in found[:2])
            raise InputError(f"{file_name!r} could be {first!r} or {second!r}. Use its whole path.")
        return found[0]

    def fit(self, file_names: Iterable[str]) -> tuple[int, int]:
        """How many of the names match exactly, and how many match in any way."""
        exact = anyhow = 0
        for names in in_batches(file_names):
            exact += int(np.count_nonzero(self._by_path.find(names)[1]))
            anyhow += int((self.positions(names) >= 0).sum())
        return exact, anyhow

    def _numbered(self, key: Callable[[str], str] = str) -> Iterator[tuple[np.ndarray, list[str]]]:
        start = 0
        for names in in_batches(map(key, self.names)):
            yield np.arange(start, start + len(names), dtype=np.int32), names
            start += len(names)

    def _matches(
        self, file_names: Sequence[str]
    ) -> Iterator[tuple[np.ndarray, _Table, np.ndarray, np.ndarray]]:
        """Rows of `file_names`, each once, with what the first table that knows them finds."""
        is_open = np.ones(len(file_names), bool)
        for table, rows, keys in self._tries(file_names, is_open):
            starts, counts = table.find(keys)
            if (is_found := (counts > 0) & is_open[rows]).any():
                is_open[rows[is_found]] = False
                yield rows[is_found], table, starts[is_found], counts[is_found]
                if not is_open.any():  # The other tables then need not be made.
                    return

    def _tries(
        self, file_names: Sequence[str], is_open: np.ndarray
    ) -> Iterator[tuple[_Table, np.ndarray, list[str]]]:
        yield self._by_path, np.arange(len(file_names)), list(map(clean_name, file_names))
        rows = np.flatnonzero(is_open)
        names = np.array([clean_name(file_names[row].strip()) for row in rows.tolist()], object)
        is_absolute = np.array(list(map(bool, map(_ABSOLUTE.match, names))), bool)
        if own := names[is_absolute].tolist():
            for ending in _endings(rows[is_absolute], own):
                yield self._by_path, *ending
            yield self._by_ending, rows[is_absolute], [name[1:] for name in own]
        if own := names[~is_absolute].tolist():
            rows = rows[~is_absolute]
            yield self._by_path, rows, own
            yield self._by_ending, rows, own
            yield self._by_stem, rows, own
            yield self._by_stem_ending, rows, own
            yield self._by_path, rows, list(map(_without_extension, own))  # 0.png for an array's 0


def absolute_path(file_name: str) -> str:
    """Empty for a relative one. /train/1.png and /test/1.png differ, though both match 1.png."""
    name = clean_name(file_name.strip())
    return name if _ABSOLUTE.match(name) else ""


def _hashes(keys: list[str]) -> np.ndarray:
    return np.fromiter(map(hash, keys), np.int64, len(keys))


def _endings(numbers: np.ndarray, names: list[str]) -> Iterator[tuple[np.ndarray, list[str]]]:
    """The names without their first folder, then without two, and so on, with their numbers."""
    while any(names := [name.partition("/")[2] for name in names]):
        numbers, names = numbers[list(map(bool, names))], list(filter(None, names))
        yield numbers, names
