"""What a zip must remember of each file, kept on disk: in memory it takes nearly 1 KB a file."""

import pickle
import sqlite3
import zipfile
from collections.abc import Iterator
from typing import IO, Any


class NameSet:
    def __init__(self) -> None:
        # An empty path gives a temporary file. A download may go on in another thread.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE names (name BLOB PRIMARY KEY) WITHOUT ROWID")

    def add(self, name: str) -> bool:
        """False if it was there already."""
        added = self._database.execute("INSERT OR IGNORE INTO names VALUES (?)", [name.encode()])
        return added.rowcount == 1

    def close(self) -> None:
        self._database.close()


class SortedTexts:
    """Gives its texts back by key, in the order of Python's `sorted`."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE texts (key BLOB PRIMARY KEY, text) WITHOUT ROWID")

    def add(self, key: str, text: str) -> None:
        self._database.execute("INSERT INTO texts VALUES (?, ?)", [key.encode(), text])

    def __len__(self) -> int:
        return self._database.total_changes

    def __iter__(self) -> Iterator[str]:
        return (text for (text,) in self._database.execute("SELECT text FROM texts ORDER BY key"))

    def close(self) -> None:
        self._database.close()


class _Directory:
    """Stands in for a `ZipFile`'s list of members, which it reads once, when it closes."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0

    def append(self, member: zipfile.ZipInfo) -> None:
        pickle.dump(member, self._file)
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[zipfile.ZipInfo]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


class _Forgetful(dict):
    def __setitem__(self, key: Any, value: Any) -> None:
        pass


def spool_directory(archive: zipfile.ZipFile, file: IO[bytes]) -> None:
    """For a new archive that is only written. It no longer warns of a repeated name."""
    vars(archive).update(filelist=_Directory(file), NameToInfo=_Forgetful())
