from array import array
from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat

import numpy as np

from prioritization.labels import UNLABELLED


class LabelMap(Mapping[int, int]):
    """Labels by position in a pool, in four bytes an image. A dict would take a hundred."""

    def __init__(self, pairs: Iterable[tuple[int, int]] = ()) -> None:
        self._labels = array("i")
        for position, label in pairs:
            self[position] = label

    @classmethod
    def of_array(cls, labels: np.ndarray) -> "LabelMap":
        made = cls()
        made._labels.frombytes(labels.astype(np.int32).tobytes())
        return made

    def __setitem__(self, position: int, label: int) -> None:
        self._labels.extend(repeat(UNLABELLED, position + 1 - len(self._labels)))
        self._labels[position] = label

    def __getitem__(self, position: int) -> int:
        if not 0 <= position < len(self._labels) or self._labels[position] == UNLABELLED:
            raise KeyError(position)
        return self._labels[position]

    def __iter__(self) -> Iterator[int]:
        return (position for position, label in enumerate(self._labels) if label != UNLABELLED)

    def __len__(self) -> int:
        return len(self._labels) - self._labels.count(UNLABELLED)


def as_array(labels: Mapping[int, int], size: int) -> np.ndarray:
    """By position, with UNLABELLED for the others."""
    own = labels if isinstance(labels, LabelMap) else LabelMap(labels.items())
    given = np.frombuffer(own._labels, np.int32)[:size]
    return np.pad(given, (0, size - len(given)), constant_values=UNLABELLED)
