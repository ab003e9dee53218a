"""Groups of near-duplicates, a fifth of which are held out from training.

An image joins the group of its nearest earlier near-duplicate, or founds one. Groups never merge,
so no image ever changes sides.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prioritization.duplicates.search import Finder

HELD_OUT_ONE_IN = 5


class Membership(NamedTuple):
    group: int  # a hash of its founder's content
    second_group: int | None = None  # one that holds another of the image's near-duplicates

    @property
    def is_held_out(self) -> bool:
        return self.group % HELD_OUT_ONE_IN == 0


def own_group(digest: str) -> int:
    """Hashed again, since an image's address shows the start of its digest."""
    return int.from_bytes(hashlib.sha256(f"group {digest}".encode()).digest()[:8]) >> 1


def memberships(
    finder: Finder, groups: Sequence[int], thumbnails: np.ndarray, digests: Sequence[str]
) -> list[Membership]:
    """Of new images. `groups` are those of the images in `finder`."""
    found, known = [Membership(own_group(each)) for each in digests], len(finder)
    pairs, previous = finder.find(thumbnails), None
    for later, earlier in zip(pairs.later.tolist(), pairs.earlier.tolist(), strict=True):
        group = groups[earlier] if earlier < known else found[earlier - known].group
        if later != previous:
            found[later - known] = Membership(group)
        elif group != found[later - known].group:
            found[later - known] = Membership(found[later - known].group, group)
        previous = later
    return found


def numbered(groups: np.ndarray) -> np.ndarray:
    """The groups as 0, 1, 2 and so on in order of appearance, which says nothing of their sides."""
    _, firsts, places = np.unique(groups, return_index=True, return_inverse=True)
    return firsts.argsort().argsort().astype(np.int32)[places]
