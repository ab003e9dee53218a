"""Entries drawn at random, as audits or as a sign-off sample. Only these can narrow an interval."""

from dataclasses import dataclass

import numpy as np

# The first audits tell most. Each share lasts until the pool has that many.
EARLY_AUDIT_SHARES = ((100, 0.17), (200, 0.12), (300, 0.08))
LATE_AUDIT_SHARE = 0.05

_MOST_GAPS = 0.5


def default_audit_share(audits: int) -> float:
    """The share of labels to spend on audits once a pool has this many."""
    return next((share for until, share in EARLY_AUDIT_SHARES if audits < until), LATE_AUDIT_SHARE)


@dataclass(frozen=True)
class Draws:
    """A run of draws. Each took one of the entries left, with a chance in proportion to its weight.

    `weights` and `guesses` are by entry, and as long as the pool then was.
    """

    entries: np.ndarray  # in the order drawn
    weights: np.ndarray  # 0 for an entry that could not be drawn
    guesses: np.ndarray  # chances of a bug, made before the draws. Bad ones cost only width.
    taken: np.ndarray  # entries in the order in which they ceased to be left
    taken_before: np.ndarray  # for each draw, how many of those were gone
    is_sample: bool = False  # its length was fixed before its first draw
    asked: int | None = None  # how many of the draws count, if the rest were given up

    @classmethod
    def of_audits(
        cls, entries: np.ndarray, guesses: np.ndarray, answered: np.ndarray, before: np.ndarray
    ) -> "Draws":
        """Each is uniform over the entries outside the first `before` of `answered`."""
        return cls(entries, np.broadcast_to(np.float32(1), len(guesses)), guesses, answered, before)

    @classmethod
    def of_sample(
        cls, entries: np.ndarray, weights: np.ndarray, guesses: np.ndarray, asked: int | None = None
    ) -> "Draws":
        return cls(entries, weights, guesses, entries, np.arange(len(entries)), True, asked)

    def among(self, chosen: np.ndarray) -> "Draws":
        """The draws that fell in this mask, which are just as random within it."""
        numbers, own = np.cumsum(chosen) - 1, chosen[: len(self.weights)]
        fell, was_taken = chosen[self.entries], chosen[self.taken]
        return Draws(
            numbers[self.entries[fell]],
            self.weights[own],
            self.guesses[own],
            numbers[self.taken[was_taken]],
            _running_total(was_taken)[self.taken_before[fell]].astype(int),
            self.is_sample,
            None if self.asked is None else int(fell[: self.asked].sum()),
        )

    def total_left(self, values: np.ndarray) -> np.ndarray:
        """For each draw, the sum of these values over the entries that it could have taken."""
        size, could_be_drawn = len(self.weights), self.weights > 0
        taken = self.taken.clip(max=size - 1)
        gone = values[taken] * (could_be_drawn[taken] & (self.taken < size))
        whole = (values[:size] * could_be_drawn).sum(dtype=np.float64)
        return whole - _running_total(gone)[self.taken_before]


def answered_so_far(is_gap: np.ndarray) -> int:
    """How many of some draws to read: those that have yet to be served can wait.

    The gaps among the ones read count both ways. A label far ahead came by another route.
    """
    is_dense = np.cumsum(is_gap) <= _MOST_GAPS * np.arange(1, len(is_gap) + 1)
    ends = np.flatnonzero(~is_gap & is_dense)
    return int(ends[-1]) + 1 if len(ends) else 0


def _running_total(values: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(values, dtype=np.float64))
