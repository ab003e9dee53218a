"""Files of named arrays in the safetensors layout, so that a few rows can be read alone.

Files never change, so what has been read is cached by name.
"""

import functools
import json
import math
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from labelapp.base import files
from prioritization.errors import InputError
from prioritization.signals.store import blocks

FORMAT_VERSION = 1
BLOCK_ROWS = 4096
_BLOCKS_KEPT = 256  # 38 MB at most
_LENGTH_BYTES = 8  # a file begins with the length of its JSON header


@dataclass(frozen=True)
class Column:
    """A stored array. Index it with a row, a slice or an array of rows; `[:]` reads it all."""

    file: str
    offset: int
    dtype: np.dtype
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: int | slice | np.ndarray) -> np.ndarray:
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(len(self))
            return self._read(start, stop)
        if isinstance(rows, np.ndarray):
            return np.array([self[row] for row in rows.tolist()], self.dtype)
        block, row = divmod(rows, BLOCK_ROWS)
        return _block(self, block)[row]

    def mapped(self) -> np.ndarray:
        """Read from disk as it is used, and still there if the file is deleted meanwhile."""
        with files.local_path(self.file) as path:
            return np.asarray(np.memmap(path, self.dtype, "r", self.offset, self.shape))

    def _read(self, start: int, stop: int) -> np.ndarray:
        width = self.dtype.itemsize * math.prod(self.shape[1:])
        length = (stop - start) * width
        data = files.read(self.file, self.offset + start * width, length) if length > 0 else b""
        return np.frombuffer(data, self.dtype).reshape(-1, *self.shape[1:])


def save(folder: str, arrays: Mapping[str, np.ndarray]) -> str:
    """A block at a time, which the safetensors package cannot do."""
    # The widest type first, so that every array is aligned.
    ordered = dict(sorted(arrays.items(), key=lambda each: -each[1].dtype.itemsize))
    header = _header(ordered)
    with tempfile.TemporaryFile() as file:
        file.write(len(header).to_bytes(_LENGTH_BYTES, "little") + header)
        for values in ordered.values():
            file.writelines(values[rows].tobytes() for rows in blocks(len(values)))
        return files.save_written(folder, file)


def _header(arrays: Mapping[str, np.ndarray]) -> bytes:
    types = {name: values.dtype.str for name, values in arrays.items()}
    header: dict[str, object] = {"__metadata__": types | {"format_version": str(FORMAT_VERSION)}}
    end = 0
    for name, values in arrays.items():
        kind, start, end = values.dtype.kind, end, end + values.nbytes
        dtype = "BOOL" if kind == "b" else f"{kind.upper()}{8 * values.dtype.itemsize}"
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    return text + b" " * (-len(text) % _LENGTH_BYTES)


@functools.lru_cache(maxsize=256)
def of(file: str) -> dict[str, Column]:
    length = int.from_bytes(files.read(file, 0, _LENGTH_BYTES), "little")
    header = json.loads(files.read(file, _LENGTH_BYTES, length))
    metadata = header.pop("__metadata__")
    if (version := int(metadata["format_version"])) > FORMAT_VERSION:
        raise InputError(
            f"This ranking has format {version}, from a newer release. Upgrade to read it."
        )
    start = _LENGTH_BYTES + length
    return {
        name: Column(
            file, start + each["data_offsets"][0], np.dtype(metadata[name]), tuple(each["shape"])
        )
        for name, each in header.items()
    }


@functools.lru_cache(maxsize=_BLOCKS_KEPT)
def _block(column: Column, number: int) -> np.ndarray:
    return column[number * BLOCK_ROWS : (number + 1) * BLOCK_ROWS]
