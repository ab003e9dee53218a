"""Signals in scratch files, so that ranking a pool needs memory only for the rows in hand."""

import contextlib
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import IO, NoReturn, cast

import numpy as np

from prioritization.signals.store import Signals

_KEPT_IN_MEMORY = 2**20  # bytes of one array
_WINDOW = 2**22  # the most bytes read at once, to pick rows from
_GAP = 2**14  # reading past this many unwanted bytes costs as much as a second read


class DiskArray:
    """Rows that are read and written by a slice or by their numbers, and in no other way.

    The file has no name, so it goes with the process, however that ends. It is not mapped: mapped
    pages count as the process's memory, and a full disk would kill it.
    """

    def __init__(self, like: np.ndarray) -> None:
        self.dtype, self._row_shape, self._length = like.dtype, like.shape[1:], 0
        self._row_bytes = self.dtype.itemsize * int(np.prod(self._row_shape))
        self._file = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self._length, *self._row_shape)

    @property
    def nbytes(self) -> int:
        return self._length * self._row_bytes

    def __len__(self) -> int:
        return self._length

    def __array__(self, *args: object, **options: object) -> NoReturn:
        raise TypeError("This array is on disk. Take the rows that you need.")

    def __reduce__(self) -> tuple[object, ...]:
        """Another process gets a plain array, since it cannot open the file."""
        return np.asarray, (self[:],)

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        if isinstance(rows, slice):
            first, stop, step = rows.indices(self._length)
            if step == 1:
                return self._read(first, max(first, stop))
            rows = np.arange(first, stop, step)
        if rows.dtype == bool:
            rows = np.flatnonzero(rows)
        if len(rows) and not 0 <= rows.min() <= rows.max() < self._length:
            raise IndexError(f"There are {self._length} rows.")
        values = np.empty((len(rows), *self._row_shape), self.dtype)
        for places, first, stop in self._runs(rows):
            values[places] = self._read(first, stop)[rows[places] - first]
        return values

    def __setitem__(self, rows: np.ndarray, values: np.ndarray) -> None:
        """It grows to hold them. Rows in between are zero."""
        self._length = max(self._length, int(rows.max(initial=-1)) + 1)
        for places, first, stop in self._runs(rows):
            window = self._read(first, stop)
            window[rows[places] - first] = values[places]
            self._write(first, window)

    def append(self, values: np.ndarray) -> None:
        if values.shape[1:] != self._row_shape:
            raise ValueError(f"Rows of shape {values.shape[1:]} cannot join {self._row_shape}.")
        self._write(self._length, values.astype(self.dtype, copy=False))
        self._length += len(values)

    def _runs(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, int, int]]:
        """Rows that lie close together: their places in `rows`, and the range that holds them."""
        order = np.argsort(rows, kind="stable")
        offsets = rows[order].astype(np.int64) * self._row_bytes
        apart = (np.diff(offsets) > _GAP + self._row_bytes) | (np.diff(offsets // _WINDOW) > 0)
        if len(rows):
            for places in np.split(order, np.flatnonzero(apart) + 1):
                yield places, int(rows[places[0]]), int(rows[places[-1]]) + 1

    def _read(self, first: int, stop: int) -> np.ndarray:
        values = np.zeros((stop - first, *self._row_shape), self.dtype)
        self._file.seek(first * self._row_bytes)
        self._file.readinto(values.reshape(-1).view(np.uint8).data)
        return values

    def _write(self, first: int, values: np.ndarray) -> None:
        if first * self._row_bytes > _KEPT_IN_MEMORY:
            self._file.rollover()  # or the rows before these would first be made in memory
        self._file.seek(first * self._row_bytes)
        self._file.write(values.tobytes())


def _discard(file: IO[bytes]) -> None:
    with contextlib.suppress(OSError):  # On a full disk, closing tries the last write again.
        file.close()


class Spiller:
    """Collects signals. Only those of one number an image end up in memory."""

    def __init__(self) -> None:
        self._arrays: dict[str, DiskArray] = {}

    def add(self, part: Signals, rows: np.ndarray | None = None) -> None:
        """At these rows, or else at the end."""
        for name, values in part.items():
            if name not in self._arrays:
                self._arrays[name] = DiskArray(values)
            if rows is None:
                self._arrays[name].append(values)
            else:
                self._arrays[name][rows] = values

    def signals(self) -> Signals:
        return {
            name: cast(np.ndarray, array) if len(array.shape) > 1 else array[:]
            for name, array in self._arrays.items()
        }


def spill(parts: Iterable[Signals]) -> Signals:
    """Like `concatenate`, into scratch files."""
    return scatter((None, part) for part in parts)


def scatter(parts: Iterable[tuple[np.ndarray | None, Signals]]) -> Signals:
    """Like `spill`, for parts that each come with the numbers of their rows."""
    spiller = Spiller()
    for rows, part in parts:
        spiller.add(part, rows)
    return spiller.signals()
