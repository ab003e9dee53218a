"""Groups a model's confirmed and likely bugs into a few kinds of failure.

Average linkage joins bugs for as long as they are more alike than nine in ten pairs of the pool's
images. Each large group gives a centre, and an image resembles the nearest one that is as close.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import squareform

from prioritization.exploring.likeness import WITH_ENCODER, WITHOUT_ENCODER, MistakeSpace
from prioritization.labels import NO_ROW, UNLABELLED, is_bug, row_hashes
from prioritization.signals.store import SAMPLE, Signals, blocks

NO_THEME = -1
MOST_THEMES = 10
FEWEST_BUGS = 3
LIKELY = 0.35  # the chance of a bug from which an unlabelled image helps to form the themes
_GROUPED, _COMPARED = 2000, 500  # at most so many bugs, and images of any kind
_ENOUGH_EMBEDDED = 200  # bugs, if they are not most of them
_CLOSER_THAN = 0.9  # of the pool's pairs
_DOUBT_COUNTS = 0.15  # in typicality, as a power of the chance of a bug
_SLACK = 1e-4  # for rounding, where images are equal


@dataclass(frozen=True)
class Themes:
    count: int
    number: np.ndarray  # int16 by image: the theme that it resembles, right or wrong, or NO_THEME
    typicality: np.ndarray  # by image. Higher is nearer its theme's centre, and more surely a bug.
    chances: np.ndarray  # of a bug, by image

    def members(self, number: int, least_chance: float = 0) -> np.ndarray:
        """The images that resemble it and may be bugs, the most typical first."""
        rows = np.flatnonzero((self.number == number) & (self.chances > least_chance))
        return rows[np.argsort(-self.typicality[rows], kind="stable")]


class _Part(NamedTuple):
    """The images that are described in one way."""

    rows: np.ndarray
    space: MistakeSpace
    least: float  # the likeness from which an image resembles a theme


def find_themes(
    signals: Signals, labels: np.ndarray, chances: np.ndarray, *, kept: Sequence[np.ndarray] = ()
) -> Themes:
    """`chances` of a bug are by image, and only those of unlabelled images are read.

    Each of `kept` lists the typical images of a theme that must stay. Those have the first numbers.
    """
    chances = np.where(labels == UNLABELLED, chances, is_bug(labels, signals["predicted"][:]))
    parts = _parts(signals, labels, chances)
    groups, least = _groups(parts[0], chances, kept)
    parts[0] = parts[0]._replace(least=least)
    number, likeness = np.full(len(labels), NO_THEME, np.int16), np.zeros(len(labels), np.float32)
    for part in parts if groups else ():
        centres = np.stack([_centre(part.space, rows, chances) for rows in groups])
        for rows in (part.rows[block] for block in blocks(len(part.rows))):
            number[rows], likeness[rows] = _nearest(part.space.points(rows), centres, part.least)
    for part in parts[1:]:  # Their likeness is on another scale, and less to be trusted.
        likeness[part.rows] *= least / max(part.least, _SLACK)
    for place, rows in enumerate(kept):
        number[rows] = place
    typicality = likeness.clip(_SLACK) * chances**_DOUBT_COUNTS
    return Themes(len(groups), number, typicality.astype(np.float32), chances)


def successors(earlier: np.ndarray, ids: Sequence[int], members: Sequence[np.ndarray]) -> list[int]:
    """For each new theme, the one of `ids` that it continues, or 0. `earlier` has ids by image."""
    shared = np.array([[(earlier[x] == each).sum() for each in ids] for x in members], int)
    shared, found = shared.reshape(len(members), len(ids)), [0] * len(members)
    for new, old in zip(*linear_sum_assignment(shared, maximize=True), strict=True):
        if 3 * shared[new, old] > len(members[new]):
            found[new] = ids[old]
    return found


def _parts(signals: Signals, labels: np.ndarray, chances: np.ndarray) -> list[_Part]:
    """Themes are formed in the first. Images that the encoder has not seen only join them."""

    def part(rows: np.ndarray, weights: Mapping[str, float], among: np.ndarray) -> _Part:
        space = MistakeSpace(signals, labels, chances, _some(among, SAMPLE), weights)
        usual = space.points(_some(among, _COMPARED))
        pairs = (usual @ usual.T)[np.triu_indices(len(usual), 1)]
        limit = float(np.quantile(pairs, _CLOSER_THAN)) if len(pairs) else 1
        return _Part(rows, space, min(limit + _SLACK, 1 - _SLACK))

    rows, is_embedded = (
        np.flatnonzero(signals["predicted"][:] != NO_ROW),
        np.zeros(len(labels), bool),
    )
    for block in blocks(len(labels)) if "embedding" in signals else ():
        is_embedded[block] = signals["embedding"][block].any(axis=1)
    seen, unseen = rows[is_embedded[rows]], rows[~is_embedded[rows]]
    is_likely = chances >= LIKELY
    if is_likely[seen].sum() <= min(_ENOUGH_EMBEDDED, is_likely.sum() / 2):
        return [part(rows, WITHOUT_ENCODER, rows)]
    first = part(seen, WITH_ENCODER, seen)
    return [first, part(unseen, WITHOUT_ENCODER, rows)] if len(unseen) else [first]


def _groups(
    part: _Part, chances: np.ndarray, kept: Sequence[np.ndarray]
) -> tuple[list[np.ndarray], float]:
    """The rows that define each theme, and the likeness that a theme needs."""
    likely, least = part.rows[chances[part.rows] >= LIKELY], part.least
    confirmed = _some(likely[chances[likely] == 1], _GROUPED // 2)
    rows = np.append(confirmed, _some(np.setdiff1d(likely, confirmed), _GROUPED - len(confirmed)))
    points = part.space.points(rows)
    if kept:
        centres = np.stack([_centre(part.space, each, chances) for each in kept])
        is_free = _nearest(points, centres, least)[0] == NO_THEME
        is_free &= ~np.isin(rows, np.concatenate(kept))
        rows, points = rows[is_free], points[is_free]
    if len(rows) < FEWEST_BUGS:
        return list(kept), least
    tree = linkage(squareform(1 - points @ points.T, checks=False).clip(0), "average")
    if not kept:  # Among few or scattered bugs, the closest still make a theme.
        least = min(least, 1 - tree[tree[:, 3] >= FEWEST_BUGS][0, 2] - _SLACK)
    numbers = fcluster(tree, 1 - least, "distance")
    groups = [rows[numbers == each] for each in np.flatnonzero(np.bincount(numbers) >= FEWEST_BUGS)]
    groups.sort(key=lambda each: -chances[each].sum())
    return [*kept, *groups[:MOST_THEMES]], least


def _centre(space: MistakeSpace, rows: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Its product with a point is the mean likeness. Images that proved right hardly count."""
    return np.average(space.points(rows), axis=0, weights=chances[rows] + 1e-6).astype(np.float32)


def _nearest(
    points: np.ndarray, centres: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the number of its centre or NO_THEME, and how alike they are."""
    likeness = points @ centres.T
    best = likeness.max(axis=1)
    return np.where(best >= least, likeness.argmax(axis=1), NO_THEME), best


def _some(rows: np.ndarray, most: int) -> np.ndarray:
    return np.sort(rows[np.argsort(row_hashes(rows))[:most]])
