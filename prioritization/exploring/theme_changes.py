"""What a new version did to a theme of the old one's."""

from typing import NamedTuple

import numpy as np

_FEWEST = 5  # bugs that can speak for a theme
_FIXED, _PARTLY = 0.8, 0.4


class Change(NamedTuple):
    """Counts are of images that neither version can have learnt, except for `exposed`."""

    fixed: int
    still_wrong: int
    regressed: int
    exposed: int  # the old version's bugs that are left out

    @property
    def bugs(self) -> int:
        return self.fixed + self.still_wrong

    @property
    def verdict(self) -> str:
        """It describes the known bugs. Those were sought in the old version, so it is no test."""
        if self.bugs < _FEWEST:
            return "Too few to tell"
        gone = (self.fixed - self.regressed) / self.bugs
        return "Fixed" if gone >= _FIXED else "Partly fixed" if gone >= _PARTLY else "Not fixed"


def change_among(was_bug: np.ndarray, is_bug: np.ndarray, exposed: np.ndarray) -> Change:
    """From masks of the images that resemble the theme."""
    old, new = was_bug & ~exposed, is_bug & ~exposed
    masks = old & ~new, old & new, new & ~old, was_bug & exposed
    return Change(*(int(each.sum()) for each in masks))
