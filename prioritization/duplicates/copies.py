"""Lists the near-duplicates within a set of images, or between two sets, from their groups.

A set is an (N, 2) array: each image's group, and its second group or else the same one again.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

MOST_OTHERS = 5  # from a group, for one image. All the pairs of a video's frames would be too many.


class Copies(NamedTuple):
    """Pairs of rows, in order. Within one set, the other is the earlier of the two."""

    rows: np.ndarray
    others: np.ndarray

    def mask(self, size: int) -> np.ndarray:
        """Which of the first rows have an other."""
        found = np.zeros(size, bool)
        found[self.rows[self.rows < size]] = True
        return found


def as_set(memberships: Iterable[tuple[int, int | None]]) -> np.ndarray:
    both = ((group, group if second is None else second) for group, second in memberships)
    return np.fromiter(both, (np.int64, 2))


def copies(groups: np.ndarray, against: np.ndarray | None = None) -> Copies:
    """The images that share a group, both of `groups` or one of each set."""
    keys, rows = _by_group(groups)
    their_keys, theirs = (keys, rows) if against is None else _by_group(against)
    starts = their_keys.searchsorted(keys)
    stops = np.arange(len(keys)) if against is None else their_keys.searchsorted(keys, "right")
    at, place = np.nonzero(np.arange(MOST_OTHERS) < (stops - starts)[:, None])
    pairs = np.unique(rows[at] << 32 | theirs[starts[at] + place])
    return Copies((pairs >> 32).astype(np.int32), (pairs & 0xFFFF_FFFF).astype(np.int32))


def _by_group(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each group with each of its rows, sorted by both."""
    is_own = np.column_stack([np.ones(len(groups), bool), groups[:, 0] != groups[:, 1]])
    keys, rows = groups[is_own], np.nonzero(is_own)[0]
    order = np.argsort(keys, kind="stable")
    return keys[order], rows[order]
