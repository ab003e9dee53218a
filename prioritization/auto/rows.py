"""What `auto` ranks and learns from: the pool's images, then the reference set's labelled ones."""

from collections.abc import Iterator

import numpy as np

from prioritization.labels import UNLABELLED, is_bug, rows_to_learn_from
from prioritization.ranking import Reference
from prioritization.signals import store
from prioritization.signals.store import Signals

_CONTEXT_ONLY = "thumbnail"


class Rows:
    """Signals are read for the rows asked for. Both sets must come with their context."""

    def __init__(self, pool: Signals, labels: np.ndarray, reference: Reference | None) -> None:
        self.pool_size, self.labels = len(labels), labels
        self._pool = {name: each for name, each in pool.items() if name != _CONTEXT_ONLY}
        self._others: Signals = {}
        self._other_rows = np.empty(0, np.int64)
        if reference and (reference[1] != UNLABELLED).any():
            self._add(*reference)
        self.predicted, self.groups = self._whole("predicted"), self._whole("look_alike")
        self.bugs = is_bug(self.labels, self.predicted)
        self.known = rows_to_learn_from(self.labels, self.predicted)
        self.sample = store.sample_rows(self.pool_size)

    def _add(self, signals: Signals, labels: np.ndarray) -> None:
        self._other_rows = rows_to_learn_from(labels, signals["predicted"])
        self.labels = np.concatenate([self.labels, labels[self._other_rows]])
        signals = signals | {
            "neighbours": signals["neighbours_in_pool"],
            "nearness": signals["nearness_in_pool"],
            "look_alike": self.pool_size + signals["look_alike"],
        }
        self._pool = {
            name: each
            for name, each in self._pool.items()
            if name in signals and each.shape[1:] == signals[name].shape[1:]
        }
        self._others = {name: signals[name][self._other_rows] for name in self._pool}

    def _whole(self, name: str) -> np.ndarray:
        own = self._pool[name]
        return np.concatenate([own, self._others[name]]) if self._others else own

    def __len__(self) -> int:
        return len(self.labels)

    def __contains__(self, name: str) -> bool:
        return name in self._pool

    def of_pool(self, name: str) -> np.ndarray:
        return self._pool[name]

    def keys(self, rows: np.ndarray) -> np.ndarray:
        """Names that outlast new labels and a growing pool. A reference row's is negative."""
        keys, is_other = rows.copy(), rows >= self.pool_size
        keys[is_other] = -1 - self._other_rows[rows[is_other] - self.pool_size]
        return keys

    def column(self, name: str, rows: np.ndarray) -> np.ndarray:
        own, is_other = self._pool[name], rows >= self.pool_size
        if not is_other.any():
            return own[rows]
        values = np.empty((len(rows), *own.shape[1:]), own.dtype)
        values[~is_other] = own[rows[~is_other]]
        values[is_other] = self._others[name][rows[is_other] - self.pool_size]
        return values

    def take(self, rows: np.ndarray) -> Signals:
        """Each signal is read when it is first used."""
        return _OnDemand(self, rows)


class _OnDemand(dict[str, np.ndarray]):
    def __init__(self, source: Rows, rows: np.ndarray) -> None:
        self._source, self._rows = source, rows

    def __missing__(self, name: str) -> np.ndarray:
        return self.setdefault(name, self._source.column(name, self._rows))


def numbered_blocks(size: int) -> Iterator[np.ndarray]:
    return (np.arange(block.start, block.stop) for block in store.blocks(size))
