"""What changed between two versions of a model, and which of them is more accurate.

`old`, `new` and `labels` hold a class index for each entry of a pool, all from one class list.
Labels may also be one of `prioritization.labels`.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import logsumexp

from prioritization.labels import UNLABELLED, is_bug

_TAIL = 0.025
_MOST_AT_STAKE = 0.9  # the share of its wealth that a bet may lose on one draw
_BOLDEST_STAKE = 0.65
_CALMEST_STAKE = 1.5  # over the root of the number of entries
_STAKE_STEP = 1.4
_GAPS_IN_ESTIMATE = 0.1
_GAPS_IN_INTERVAL = 0.5  # past this share, later draws cannot narrow it and only cost time


@dataclass(frozen=True)
class Change:
    mask: np.ndarray  # by entry
    per_class: np.ndarray  # counts by label, which leave out labels outside the class list

    @property
    def count(self) -> int:
        return int(self.mask.sum())


@dataclass(frozen=True)
class Changes:
    """Of the labelled entries alone, which are no fair sample: see `accuracy_difference`."""

    fixed: Change
    regressed: Change
    still_wrong: Change
    still_right: Change


def changes(old: np.ndarray, new: np.ndarray, labels: np.ndarray, class_count: int) -> Changes:
    """A label that is neither model's prediction, such as `NO_CLASS`, is still wrong."""
    was_right, is_right = _right(old, new, labels)
    listed = (labels >= 0) & (labels < class_count)

    def change(mask: np.ndarray) -> Change:
        return Change(mask, np.bincount(labels[mask & listed], minlength=class_count))

    return Changes(
        fixed=change(is_right & ~was_right),
        regressed=change(was_right & ~is_right),
        still_wrong=change((labels != UNLABELLED) & ~was_right & ~is_right),
        still_right=change(was_right & is_right),
    )


@dataclass(frozen=True)
class Difference:
    """The new version's accuracy minus the old one's, from -1 to 1."""

    estimate: float | None  # None until the head of the order has a label, unless it is exact
    low: float
    high: float
    disagreements: int
    unlabelled: int  # of the disagreements

    @property
    def exact(self) -> bool:
        return self.unlabelled == 0

    @property
    def better(self) -> Literal["old", "new"] | None:
        return "new" if self.low > 0 else "old" if self.high < 0 else None


def accuracy_difference(
    old: np.ndarray,
    new: np.ndarray,
    labels: np.ndarray,
    order: np.ndarray,
    known_before: np.ndarray,
    *,
    cannot_tell: np.ndarray | None = None,
) -> Difference:
    """Over the whole pool, with a 95% interval that holds however often it is looked at.

    Only entries on which the versions disagree count. `order` lists them in a uniformly random
    order, drawn once. The mask `known_before` marks entries that had a label by then: they count
    as they are, and not as draws. So do disagreements that `order` lacks, such as a later upload's.

    - A gap in the order (not yet answered, skipped or disputed) counts as regressed for `low` and
      as fixed for `high`, so it does not matter why it is one.
    - A label that arrives out of order, from any source, cuts off what has become impossible. As
      evidence about other entries it counts only at its own place in the order.
    - A label that is neither prediction counts as no change.
    - So does an entry in the mask `cannot_tell`, which also leaves the pool that the difference is
      a share of. One that nobody has marked yet is still in it, which cannot change the sign.
    - Entries that share an image each count. Shuffle entries, not images: the copies that one
      answer settles are then labels that arrived out of order.
    """
    was_right, is_right = _right(old, new, labels)
    unclear = np.zeros(len(old), bool) if cannot_tell is None else np.asarray(cannot_tell, bool)
    gain = np.where(unclear, 0, is_right.astype(int) - was_right)
    differs = old != new
    unknown = differs & (labels == UNLABELLED) & ~unclear

    order = np.asarray(order, int)
    if len(np.unique(order)) < len(order):
        raise ValueError("`order` lists an entry twice.")
    order = order[differs[order] & ~np.asarray(known_before, bool)[order]]
    drawn, gaps = gain[order], unknown[order]
    low, high = _total_between(drawn, gaps)
    rest, doubt = int(gain.sum() - drawn.sum()), int(unknown.sum() - gaps.sum())
    low, high = low + rest - doubt, high + rest + doubt

    size, estimate = max(len(old) - int(unclear.sum()), 1), None
    if not unknown.any():
        estimate = low / size
    elif head := _head(gaps, _GAPS_IN_ESTIMATE):
        likely = rest + float(drawn[:head][~gaps[:head]].mean()) * len(order)
        estimate = min(max(likely, low), high) / size
    return Difference(estimate, low / size, high / size, int(differs.sum()), int(unknown.sum()))


def _right(old: np.ndarray, new: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not len(old) == len(new) == len(labels):
        raise ValueError(
            f"Each entry needs two predictions and a label, but there are {len(old)} old "
            f"predictions, {len(new)} new ones and {len(labels)} labels."
        )
    return (labels >= 0) & ~is_bug(labels, old), (labels >= 0) & ~is_bug(labels, new)


def _head(gaps: np.ndarray, share: float) -> int:
    """The longest start of the order that ends on a label and has at most this share of gaps."""
    ends = np.flatnonzero(~gaps & (np.cumsum(gaps) <= share * np.arange(1, len(gaps) + 1)))
    return int(ends[-1]) + 1 if len(ends) else 0


def _total_between(gains: np.ndarray, gaps: np.ndarray) -> tuple[int, int]:
    head = _head(gaps, _GAPS_IN_INTERVAL)
    low, high = _least_total(gains, gaps, head), -_least_total(-gains, gaps, head)
    if low > high:  # The labels have refuted the draws, so only the certain bounds remain.
        return int(gains.sum() - gaps.sum()), int(gains.sum() + gaps.sum())
    return low, high


def _least_total(gains: np.ndarray, gaps: np.ndarray, head: int) -> int:
    """The least sum of all `gains` that the first `head` of them have not refuted.

    Given the sum, each draw's mean is what is left of it, over the entries left. Bets that draws
    exceed that mean are fair at the true sum, so by Ville's inequality their wealth ever grows
    40-fold in at most 2.5% of orders. Wealth falls as the sum rises or as a draw falls, so
    bisection works, and filling the gaps with -1 can only keep a sum in.
    """
    possible = range(int(gains.sum() - gaps.sum()), int(gains.sum() + gaps.sum()) + 1)
    if not head or len(possible) == 1:
        return possible.start
    draws = np.where(gaps, -1, gains)[:head]
    before, left = np.cumsum(draws) - draws, len(gains) - np.arange(head)
    # The wealth is split among stakes that suit a verdict early, late and in between. They rise as
    # entries run out, since a wrong sum then misses the mean of the rest by more.
    span = max(_BOLDEST_STAKE / _CALMEST_STAKE * math.sqrt(len(gains)), 1)
    steps = np.arange(math.ceil(math.log(span, _STAKE_STEP)) + 1)
    stakes = _BOLDEST_STAKE * _STAKE_STEP ** -steps[:, None] * len(gains) / left

    def stands(total: int) -> bool:
        mean = (total - before) / left
        bets = stakes / np.maximum(1, stakes * (1 + mean) / _MOST_AT_STAKE)
        wealth = logsumexp(np.log1p(bets * (draws - mean)).cumsum(axis=1), axis=0)
        return bool(wealth.max() < math.log(len(steps) / _TAIL))

    return possible.start + bisect_left(possible, True, key=stands)
