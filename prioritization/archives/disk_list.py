"""A list of something for each file of a pool, which takes no more memory as it grows."""

import pickle
import sqlite3
import weakref
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Generic, TypeVar

_Item = TypeVar("_Item")
_BATCH = 2000


class DiskList(Generic[_Item]):
    """Items are pickled into a temporary file that no other process can open by name."""

    def __init__(self, items: Iterable[_Item] = ()) -> None:
        # Without a name, SQLite keeps 2 MB in memory and the rest in such a file.
        self._table = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._table.close)
        self._table.execute("CREATE TABLE items (key BLOB, item BLOB)")
        self._length, self._has_index = 0, False
        for item in items:
            self.append(item)

    @classmethod
    def keyed(cls, pairs: Iterable[tuple[str, _Item]]) -> "DiskList[_Item]":
        made = cls()
        for key, item in pairs:
            made.append(item, key)
        return made

    def append(self, item: _Item, key: str = "") -> None:
        self._table.execute("INSERT INTO items VALUES (?, ?)", (_stored(key), pickle.dumps(item)))
        self._length += 1

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[_Item]:
        return self._items("ORDER BY rowid")

    def __getitem__(self, position: int) -> _Item:
        for item in self._items("WHERE rowid = ?", position + 1):
            return item
        raise IndexError(position)

    def by_key(self) -> Iterator[_Item]:
        """In the order of `sorted`: by code point, and equal keys as they were appended."""
        return self._items("ORDER BY key, rowid")

    def with_key(self, key: str, most: int = 100) -> list[_Item]:
        if not self._has_index:
            self._table.execute("CREATE INDEX keys ON items (key)")
            self._has_index = True
        return list(self._items("WHERE key = ? ORDER BY rowid LIMIT ?", _stored(key), most))

    def count_keys(self) -> int:
        """How many different ones there are."""
        return self._table.execute("SELECT COUNT(DISTINCT key) FROM items").fetchone()[0]

    def _items(self, clause: str, *values: bytes | int) -> Iterator[_Item]:
        rows = self._table.execute(f"SELECT item FROM items {clause}", values)
        return (pickle.loads(item) for (item,) in rows)


class PagedList(Generic[_Item]):
    """A `DiskList` that is much faster to fill and to read in order, and slower to jump in."""

    def __init__(self, items: Iterable[_Item]) -> None:
        self._pages, self._length = DiskList[list[_Item]](), 0
        self._last_read: tuple[int, list[_Item]] = (-1, [])
        for page in in_batches(items):
            self._pages.append(page)
            self._length += len(page)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[_Item]:
        return chain.from_iterable(self._pages)

    def __getitem__(self, position: int) -> _Item:
        number, place = divmod(position, _BATCH)
        if self._last_read[0] != number:
            self._last_read = number, self._pages[number]
        return self._last_read[1][place]


def in_batches(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    rest = iter(items)
    while batch := list(islice(rest, _BATCH)):
        yield batch


def _stored(key: str) -> bytes:
    return key.encode(errors="surrogatepass")  # JSON can spell half a character.
