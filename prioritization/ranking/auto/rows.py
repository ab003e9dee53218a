"""What `auto` ranks and learns from: the pool's images, then the reference set's labelled ones."""

from collections.abc import Iterator

import numpy as np

from prioritization.labels import UNLABELLED, is_bug, rows_to_learn_from
from prioritization.ranking.result import Reference
from prioritization.signals import store
from prioritization.signals.store import Signals


class Rows:
    """Signals are read for the rows asked for. Both sets must come with their context."""

    def __init__(self, pool: Signals, labels: np.ndarray, reference: Reference | None) -> None:
        self.pool_size, self.labels, self._pool = len(labels), labels, pool
        self._others: Signals = {}
        self._other_rows = np.empty(0, np.int64)
        if reference and (reference[1] != UNLABELLED).any():
            self._add(*reference)
        self.predicted, self.look_alike = self._whole("predicted"), self._whole("look_alike")
        self.bugs = is_bug(self.labels, self.predicted)
        self.known = rows_to_learn_from(self.labels, self.predicted)
        self.sample = store.sample_rows(self.pool_size)
        highest = (self.column("contenders", block).max() for block in numbered_blocks(len(self)))
        self.class_count = int(max(*highest, self.labels.max())) + 1

    def _add(self, signals: Signals, labels: np.ndarray) -> None:
        self._other_rows = rows_to_learn_from(labels, signals["predicted"])
        self.labels = np.concatenate([self.labels, labels[self._other_rows]])
        self._others = signals | {"look_alike": self.pool_size + signals["look_alike"]}
        self._pool = {
            name: each
            for name, each in self._pool.items()
            if name in signals and each.shape[1:] == signals[name].shape[1:]
        }

    def _whole(self, name: str) -> np.ndarray:
        own = self._pool[name]
        return np.concatenate([own, self._others[name][self._other_rows]]) if self._others else own

    def __len__(self) -> int:
        return len(self.labels)

    def __contains__(self, name: str) -> bool:
        return name in self._pool

    def column(self, name: str, rows: np.ndarray) -> np.ndarray:
        own, is_other = self._pool[name], rows >= self.pool_size
        if not is_other.any():
            return own[rows]
        values = np.empty((len(rows), *own.shape[1:]), own.dtype)
        values[~is_other] = own[rows[~is_other]]
        values[is_other] = self._others[name][self._other_rows[rows[is_other] - self.pool_size]]
        return values

    def take(self, rows: np.ndarray) -> Signals:
        """Each signal is read when it is first used."""
        return _OnDemand(self, rows)

    def folds(self, count: int) -> np.ndarray:
        """A fold for each row. Near-duplicates share one, since none may vouch for another."""
        lots = np.random.default_rng(0).permutation(self.look_alike.max() + 1) % count
        return lots.astype(np.uint8)[self.look_alike]


class _OnDemand(dict[str, np.ndarray]):
    def __init__(self, source: Rows, rows: np.ndarray) -> None:
        self._source, self._rows = source, rows

    def __missing__(self, name: str) -> np.ndarray:
        return self.setdefault(name, self._source.column(name, self._rows))


def numbered_blocks(size: int) -> Iterator[np.ndarray]:
    return (np.arange(block.start, block.stop) for block in store.blocks(size))
