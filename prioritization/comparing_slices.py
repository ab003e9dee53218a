"""The slices on which a new version is worse than the old one, by more than chance explains."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from prioritization.comparing import Difference, Exposure, fair_difference, gain_bounds
from prioritization.exchange.binning import Column
from prioritization.statistics import paired

# The chance of naming any slice if none is worse: for all its labels, and for its draws so far.
_WHOLE_TAIL, _DRAWS_TAIL = 0.025, 0.025
_FEWEST_REGRESSED = 6  # Fewer could be a run of luck at any tail that is tried.


@dataclass(frozen=True)
class WorseSlice:
    by: str
    value: str
    images: int
    fixed: int  # Both count the labelled images that neither version can have learnt.
    regressed: int
    difference: Difference


def worse_slices(
    columns: Mapping[str, Column],
    old: np.ndarray,
    new: np.ndarray,
    labels: np.ndarray,
    order: np.ndarray,
    known_before: np.ndarray,
    exposure: Exposure,
    *,
    cannot_tell: np.ndarray,
    absent: np.ndarray | None = None,
) -> list[WorseSlice]:
    """The surest loss first. The arguments are those of `fair_difference`, whose rules hold.

    Only held-out entries count if there are any, and each doubt counts for the new version. All
    slices of all columns share the risk, however often they are looked at. `absent` masks the
    entries of `cannot_tell` that are not to count as images.
    """
    held_out, most = exposure.held_out, gain_bounds(old, new, labels, exposure)[1]
    counts = ~cannot_tell if held_out is None else held_out & ~cannot_tell
    in_doubt = counts & ((old != new) | exposure.either)
    # Those that the order lacks come first, so that none is left out for its label.
    deciding = np.concatenate([np.setdiff1d(np.flatnonzero(in_doubt), order), order])
    deciding = deciding[in_doubt[deciding]]
    losses = -most[deciding]
    tested = sum(
        int((np.bincount(each.codes[deciding]) >= _FEWEST_REGRESSED).sum())
        for each in columns.values()
    )

    def is_worse(own: np.ndarray) -> bool:
        as_whole = paired.least_mean(own, _WHOLE_TAIL / tested)
        return as_whole > 0 or paired.least_mean_so_far(own, _DRAWS_TAIL / tested) > 0

    def described(by: str, value: str, chosen: np.ndarray) -> WorseSlice:
        masks = (None if each is None else each[chosen] for each in vars(exposure).values())
        own_order = (np.cumsum(chosen) - 1)[order[chosen[order]]]
        difference = fair_difference(
            old[chosen],
            new[chosen],
            labels[chosen],
            own_order,
            known_before[chosen],
            Exposure(*masks),  # type: ignore[arg-type]
            cannot_tell=cannot_tell[chosen],
        )
        gains = most[chosen & ~exposure.either & ~cannot_tell & (labels >= 0)]
        changed = int((gains > 0).sum()), int((gains < 0).sum())
        images = chosen if absent is None else chosen & ~absent
        return WorseSlice(by, value, int(images.sum()), *changed, difference)

    found = []
    for by, column in columns.items():
        codes = column.codes[deciding]
        for code in np.flatnonzero(np.bincount(codes[losses > 0]) >= _FEWEST_REGRESSED).tolist():
            if is_worse(losses[codes == code]):
                found.append(described(by, column.values[code], column.codes == code))
    return sorted(found, key=lambda each: each.difference.high)
