"""A list of something for each file of a pool, which takes no more memory as it grows."""

import pickle
import sqlite3
import weakref
from collections.abc import Iterator
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


class DiskList(Generic[_Item]):
    """Items are pickled into a temporary file that no other process can open by name."""

    def __init__(self) -> None:
        # Without a name, SQLite keeps 2 MB in memory and the rest in such a file.
        self._table = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._table.close)
        self._table.execute("CREATE TABLE items (key TEXT, item BLOB)")
        self._length = 0

    def append(self, item: _Item, key: str = "") -> None:
        self._table.execute("INSERT INTO items VALUES (?, ?)", (key, pickle.dumps(item)))
        self._length += 1

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[_Item]:
        for (item,) in self._table.execute("SELECT item FROM items ORDER BY rowid"):
            yield pickle.loads(item)

    def by_key(self) -> Iterator[tuple[str, _Item]]:
        """In the order of `sorted`: by code point, and equal keys as they were appended."""
        for key, item in self._table.execute("SELECT key, item FROM items ORDER BY key, rowid"):
            yield key, pickle.loads(item)

    def count_keys(self) -> int:
        """How many different ones there are."""
        return self._table.execute("SELECT COUNT(DISTINCT key) FROM items").fetchone()[0]
