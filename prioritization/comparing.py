"""What changed between two versions of a model, and which of them is more accurate.

`old`, `new` and `labels` hold a class index for each entry of a pool, all from one class list.
Labels may also be one of `prioritization.labels`.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from prioritization.labels import UNLABELLED, is_bug
from prioritization.statistics import paired

_TAIL = 0.025
# The same tail on held-out images: for the whole sample, its draws so far, and their share of it.
_SAMPLE_TAIL, _DRAWS_TAIL, _SHARE_TAIL = 0.02, 0.004, 0.001
_BOLDEST_STAKE = 0.65
_CALMEST_STAKE = 1.5  # over the root of the number of entries
_STAKE_STEP = 1.4
_GAPS_IN_ESTIMATE = 0.1
# Another queue's labels, which favour one version, may fill a shorter head by chance.
_FEWEST_IN_ESTIMATE = 10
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
class Exposure:
    """Masks of the entries whose labels each version may have learnt."""

    old: np.ndarray
    new: np.ndarray
    held_out: np.ndarray | None = None  # a random sample, which then decides in the pool's place

    @property
    def either(self) -> np.ndarray:
        return self.old | self.new

    def in_doubt(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        """The held-out entries that can count for a version. One may agree only by rote."""
        assert self.held_out is not None
        return self.held_out & ((old != new) | self.either)


@dataclass(frozen=True)
class HeldOut:
    images: int
    exposed: int
    in_doubt: int  # disagreements, and exposed images
    unlabelled: int  # of those
    can_decide: bool  # whether some answers to them would give a verdict


@dataclass(frozen=True)
class Difference:
    """The new version's accuracy minus the old one's, from -1 to 1."""

    estimate: float | None  # None until the order's first ten have labels, unless it is exact
    low: float
    high: float
    disagreements: int
    unlabelled: int  # of the disagreements
    exposed: int = 0  # entries that either version may have learnt
    held_out: HeldOut | None = None  # None if the whole pool decides

    @property
    def exact(self) -> bool:
        return not (self.unlabelled or self.exposed or self.held_out)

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
    elif head := _head_for_estimate(gaps):
        likely = rest + float(drawn[:head][~gaps[:head]].mean()) * len(order)
        estimate = min(max(likely, low), high) / size
    return Difference(estimate, low / size, high / size, int(differs.sum()), int(unknown.sum()))


def fair_difference(
    old: np.ndarray,
    new: np.ndarray,
    labels: np.ndarray,
    order: np.ndarray,
    known_before: np.ndarray,
    exposure: Exposure,
    *,
    cannot_tell: np.ndarray | None = None,
) -> Difference:
    """`accuracy_difference`, for versions that may have been trained on some of the labels.

    A version counts as both right and wrong on an entry that it may have learnt. With a held-out
    sample, the difference is that on fresh images, and the interval never closes. `order` then
    starts with the entries `in_doubt`, in a uniformly random order.
    """
    unclear = np.zeros(len(old), bool) if cannot_tell is None else np.asarray(cannot_tell, bool)
    exposed, unknown = exposure.either & ~unclear, (labels == UNLABELLED) & ~unclear
    least, most = gain_bounds(old, new, labels, exposure)
    if exposure.held_out is None:
        unexposed = np.where(exposed, old, new)
        found = accuracy_difference(
            old, unexposed, labels, order, known_before, cannot_tell=unclear
        )
        size = max(int((~unclear).sum()), 1)
        low, high = (int(each[exposed].sum()) / size for each in (least, most))
        found = replace(found, low=found.low + low, high=found.high + high)
    else:
        sample, in_doubt = exposure.held_out & ~unclear, exposure.in_doubt(old, new) & ~unclear
        order = np.asarray(order, int)
        found = _on_sample(least, most, sample, in_doubt, unknown, exposed, order[in_doubt[order]])
    return replace(
        found,
        disagreements=int((old != new).sum()),
        unlabelled=int((unknown & (old != new)).sum()),
        exposed=int(exposed.sum()),
    )


def gain_bounds(
    old: np.ndarray, new: np.ndarray, labels: np.ndarray, exposure: Exposure
) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that each entry would gain, had neither version learnt it."""
    was_right, is_right = _right(old, new, labels)
    has_class = labels >= 0
    least = (is_right & ~exposure.new).astype(int) - (was_right | (exposure.old & has_class))
    most = (is_right | (exposure.new & has_class)).astype(int) - (was_right & ~exposure.old)
    unknown = (labels == UNLABELLED) & ((old != new) | exposure.either)
    return np.where(unknown, -1, least), np.where(unknown, 1, most)


def _on_sample(
    least: np.ndarray,
    most: np.ndarray,
    sample: np.ndarray,
    in_doubt: np.ndarray,
    unknown: np.ndarray,
    exposed: np.ndarray,
    order: np.ndarray,
) -> Difference:
    """The narrower of two intervals, of which each holds at every look.

    One is the whole sample's, with its gaps counted both ways, so it holds the one that the last
    label will give. The other rests on the draws so far, and decides sooner in a large sample.
    """
    size, count, gaps = int(sample.sum()), int(in_doubt.sum()), unknown & in_doubt
    order = order if len(order) == count else order[:0]  # or it was drawn for other entries
    draws = order[: _head(gaps[order], _GAPS_IN_INTERVAL)]
    shares = paired.share_between(count, size, _SHARE_TAIL)

    def of_sample(gains: np.ndarray) -> float:
        return paired.least_mean(gains[sample], _SAMPLE_TAIL)

    def of_draws(gains: np.ndarray) -> float:
        mean = paired.least_mean_so_far(gains[draws], _DRAWS_TAIL)
        return min(mean * share for share in shares)

    low, high = of_sample(least), -of_sample(-most)
    narrower = max(low, of_draws(least)), min(high, -of_draws(-most))
    low, high = narrower if narrower[0] <= narrower[1] else (low, high)

    estimate, known = None, in_doubt & ~gaps
    if gaps.any():
        known = (head := order[: _head_for_estimate(gaps[order])])[~gaps[head]]
    middles = (least[known] + most[known]) / 2
    if (
        size
        and (exposed & sample).sum() <= _GAPS_IN_ESTIMATE * count
        and (len(middles) or not count)
    ):
        likely = float(middles.mean()) * count / size if count else 0
        estimate = min(max(likely, low), high)
    at_best = (np.where(gaps & ~exposed, 1, each) for each in (least, -most))
    can_decide = any(of_sample(each) > 0 for each in at_best)
    held_out = HeldOut(size, int((exposed & sample).sum()), count, int(gaps.sum()), can_decide)
    return Difference(estimate, low, high, 0, 0, held_out=held_out)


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


def _head_for_estimate(gaps: np.ndarray) -> int:
    head = _head(gaps, _GAPS_IN_ESTIMATE)
    return head if head >= _FEWEST_IN_ESTIMATE else 0


def _total_between(gains: np.ndarray, gaps: np.ndarray) -> tuple[int, int]:
    head = _head(gaps, _GAPS_IN_INTERVAL)
    low, high = _least_total(gains, gaps, head), -_least_total(-gains, gaps, head)
    if low > high:  # The labels have refuted the draws, so only the certain bounds remain.
        return int(gains.sum() - gaps.sum()), int(gains.sum() + gaps.sum())
    return low, high


def _least_total(gains: np.ndarray, gaps: np.ndarray, head: int) -> int:
    """The least sum of all `gains` that the first `head` of them have not refuted.

    Given the sum, each draw's mean is what is left of it, over the entries left. The winnings
    of bets against that mean fall as the sum rises or as a draw falls, so bisection works, and
    filling the gaps with -1 can only keep a sum in.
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
        return paired.winnings(draws, (total - before) / left, stakes) < -math.log(_TAIL)

    return possible.start + bisect_left(possible, True, key=stands)
