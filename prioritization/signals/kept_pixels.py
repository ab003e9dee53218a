"""Small copies of photographs, kept so that the later stages of scoring decode nothing."""

import contextlib
import os
import shutil
import tempfile
import threading
from collections.abc import Hashable
from typing import IO

import numpy as np

_MOST_BYTES = 2**31  # some 8,000 photographs, for a model of 224 pixels
_SHARE_OF_FREE_SPACE = 0.1


class KeptPixels:
    """Arrays in a scratch file that goes with the process. When it is full, it starts again."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._places: dict[Hashable, int] = {}
        self._room = 0

    def get(self, key: Hashable) -> np.ndarray | None:
        with self._lock:
            if self._file is None or key not in self._places:
                return None
            self._file.seek(self._places[key])
            return np.load(self._file)

    def put(self, key: Hashable, values: np.ndarray) -> None:
        """On a full disk it keeps nothing, which only costs time."""
        with self._lock, contextlib.suppress(OSError):
            if key in self._places:
                return
            if self._file is None or values.nbytes > self._room:
                self._file = self._new_file()
            place = self._file.seek(0, os.SEEK_END)
            np.save(self._file, values)
            self._places[key] = place
            self._room -= self._file.tell() - place

    def _new_file(self) -> IO[bytes]:
        if self._file:
            self._file.close()
        self._file, self._places = None, {}
        free = shutil.disk_usage(tempfile.gettempdir()).free
        self._room = min(_MOST_BYTES, int(_SHARE_OF_FREE_SPACE * free))
        return tempfile.TemporaryFile(buffering=0)


KEPT = KeptPixels()
os.register_at_fork(after_in_child=KEPT.clear)  # Two processes would move each other's place.
