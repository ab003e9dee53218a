"""Each theme's figures and example images. The figures add up to the dashboard's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelapp.core.browsing.orders import lowest_first
from labelapp.core.browsing.table import Table
from labelapp.core.browsing.themes import member_ids, typical_first
from labelapp.core.browsing.tiles import Tile, tiles_of
from labelapp.core.cases.models import Theme
from labelapp.core.cases.themes import OTHER, ThemeMap
from prioritization.statistics.accuracy import Evidence

_READ_FOR_EACH = 3  # since several entries may be one image


class Size(NamedTuple):
    bugs: int
    expected_bugs: float  # in the whole pool, the confirmed ones included


class Sized(NamedTuple):
    theme: Theme
    bugs: int
    expected_bugs: float
    entries: np.ndarray  # its bugs, and the unlabelled images that resemble them


@dataclass(frozen=True)
class Card:
    theme: Theme
    bugs: int
    expected_bugs: int
    images: int
    typical: list[Tile]
    right: list[Tile]
    right_class: str

    @property
    def right_are_labelled(self) -> bool:
        return all(tile.label for tile in self.right)


def sized_themes(table: Table, found: ThemeMap, evidence: Evidence) -> tuple[list[Sized], Size]:
    """The largest first, and then what is in no theme."""
    is_bug, hidden = evidence.tally.is_bug, evidence.hidden_bugs.astype(np.float64)
    if hidden.any():  # The pool's estimate is kept within its interval, so its parts must be too.
        hidden *= (evidence.bugs().estimate - is_bug.sum()) / hidden.sum()
    ids, members = found.theme_ids(len(is_bug)), member_ids(table, found)

    def size_of(pk: int) -> Size:
        inside = ids == pk
        bugs = int(is_bug[inside].sum())
        return Size(bugs, bugs + float(hidden[inside].sum()))

    sized = [
        Sized(x, *size_of(pk), np.flatnonzero(members == pk)) for pk, x in found.themes.items()
    ]
    listed = [each for each in sized if len(each.entries)]
    rest = size_of(OTHER)
    emptied = sum(each.expected_bugs for each in sized if not len(each.entries))
    listed.sort(key=lambda each: -each.expected_bugs)
    return listed, Size(rest.bugs, rest.expected_bugs + emptied)


def cards_of(
    table: Table, found: ThemeMap, sized: Sequence[Sized], *, typical: int, right: int
) -> list[Card]:
    def card(theme: Theme, bugs: int, expected: float, entries: np.ndarray) -> Card:
        code, alike = _right_ones(table, entries, _READ_FOR_EACH * right)
        wrong = _distinct(table, typical_first(found, entries, table.size), typical)
        shown = _distinct(table, alike, right)
        return Card(theme, bugs, round(expected), len(entries), wrong, shown, table.names[code])

    return [card(*each) for each in sized]


def _right_ones(table: Table, entries: np.ndarray, count: int) -> tuple[int, np.ndarray]:
    """Of the bugs' commonest class or, if that is never predicted, of their commonest prediction.

    A queue labels few right predictions, so the surest unlabelled ones follow those.
    """
    labels = table.labels.classes[entries[table.is_bug[entries]]]
    for classes in filter(len, (labels, table.predicted[entries])):
        codes, counts = np.unique(classes, return_counts=True)
        code = int(codes[counts.argmax()])
        said = np.setdiff1d(np.flatnonzero((table.predicted == code) & ~table.is_bug), entries)
        if len(said):
            break
    keys = -np.nan_to_num(table.confidences[said]) - 2 * table.is_labelled[said]
    return code, said[lowest_first(keys, count)]


def _distinct(table: Table, entries: np.ndarray, count: int) -> list[Tile]:
    firsts: dict[int, Tile] = {}
    for tile in tiles_of(table, entries[: _READ_FOR_EACH * count]):
        firsts.setdefault(tile.image_id, tile)
    return list(firsts.values())[:count]
