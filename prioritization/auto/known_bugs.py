"""How close an image is to confirmed bugs, and to confirmed right predictions."""

from dataclasses import dataclass

import numpy as np

_BLOCK = 512
_FAR = 0.3  # a cosine below this says nothing


@dataclass(frozen=True)
class Places:
    """Images as points. Only those with the same predicted class are compared."""

    directions: np.ndarray
    predicted: np.ndarray
    group: np.ndarray  # an image is never evidence about itself or its near-duplicates

    def __getitem__(self, rows: np.ndarray) -> "Places":
        return Places(self.directions[rows], self.predicted[rows], self.group[rows])


class KnownBugs:
    def __init__(self, labelled: Places, bugs: np.ndarray) -> None:
        self._sides = {
            each: [labelled[(labelled.predicted == each) & side] for side in (bugs, ~bugs)]
            for each in np.unique(labelled.predicted)
        }

    def near(self, images: Places) -> np.ndarray:
        """(N, 3): the cosines to the nearest bug and the nearest right prediction, and the number
        of bugs that are nearer than any right prediction."""
        found = np.full((len(images.predicted), 3), [_FAR, _FAR, 0], np.float32)
        for each, sides in self._sides.items():
            members = np.flatnonzero(images.predicted == each)
            for start in range(0, len(members), _BLOCK):
                rows = members[start : start + _BLOCK]
                to_bugs, to_right = (_cosines(images[rows], side) for side in sides)
                found[rows, 0] = to_bugs.max(axis=1, initial=_FAR)
                found[rows, 1] = to_right.max(axis=1, initial=_FAR)
                found[rows, 2] = (to_bugs > found[rows, 1:2]).sum(axis=1)
        return found


def _cosines(images: Places, others: Places) -> np.ndarray:
    cosines = images.directions @ others.directions.T
    cosines[images.group[:, None] == others.group] = -1
    return cosines
