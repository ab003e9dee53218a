"""Counts of a queue's mistakes by class and by folder."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from labelapp.core.cases.selectors import Case
from prioritization.classnames import NONE_OF_THESE
from prioritization.labels import NO_PREDICTION_NAME, is_bug

MATRIX_CLASSES = 20
_LETTERS_ACROSS = 40  # beyond these, the columns' names are set upright


class Pair(NamedTuple):
    label: str
    predicted: str
    entries: int

    @property
    def is_bug(self) -> bool:
        return is_bug(self.label, self.predicted)


def pair_counts(cases: Sequence[Case]) -> list[Pair]:
    """The confusion matrix's cells that are not empty, the largest first."""
    counts = Counter((case.label, case.predicted) for case in cases)
    pairs = (Pair(*classes, count) for classes, count in counts.items())
    return sorted(pairs, key=lambda pair: (-pair.entries, pair))


class Cell(NamedTuple):
    label: str | None  # None stands for all the classes that have no row or column
    predicted: str | None
    entries: int
    is_bug: bool
    shade: float  # its share of the largest count of bugs


@dataclass(frozen=True)
class Matrix:
    columns: list[str | None]
    rows: list[tuple[str | None, list[Cell]]]
    classes_left_out: int
    right_left_out: int  # right predictions of those classes: their common cell holds bugs only

    @property
    def has_long_names(self) -> bool:
        return sum(len(name or "Other classes") for name in self.columns) > _LETTERS_ACROSS


def confusion_matrix(pairs: Sequence[Pair], classes: Sequence[str], around: str = "") -> Matrix:
    """Of many classes, it shows those in the most bugs, or those most confused with `around`."""
    shown = _most_confused(pairs, classes, around)
    others: list[str | None] = [None] * (len(shown) < len(classes))
    own = {name: name for name in (*shown, NONE_OF_THESE, NO_PREDICTION_NAME)}
    counts: Counter[tuple[str | None, str | None]] = Counter()
    for pair in pairs:
        if pair.is_bug or pair.label in own:
            counts[own.get(pair.label), own.get(pair.predicted)] += pair.entries
    most = max((pair.entries for pair in pairs if pair.is_bug and pair.label in own), default=1)

    def cell(label: str | None, predicted: str | None) -> Cell:
        holds_bugs = label is None or predicted is None or is_bug(label, predicted)
        count = counts[label, predicted]
        return Cell(label, predicted, count, holds_bugs, min(1, count / most))

    labels = [*shown, *others]
    columns = [*labels, *{pair.predicted for pair in pairs} & {NO_PREDICTION_NAME}]
    return Matrix(
        columns=columns,
        rows=[(row, [cell(row, each) for each in columns]) for row in (*labels, NONE_OF_THESE)],
        classes_left_out=len(classes) - len(shown),
        right_left_out=sum(pair.entries for pair in pairs) - counts.total(),
    )


def _most_confused(pairs: Sequence[Pair], classes: Sequence[str], around: str) -> list[str]:
    bugs: Counter[str] = Counter()
    bugs_around: Counter[str] = Counter()
    for pair in pairs:
        if pair.is_bug:
            both = dict.fromkeys((pair.label, pair.predicted), pair.entries)
            bugs.update(both)
            if around in both:
                bugs_around.update(both)
    ranked = sorted(classes, key=lambda name: (name != around, -bugs_around[name], -bugs[name]))
    kept = set(ranked[:MATRIX_CLASSES])
    return [name for name in classes if name in kept]


class Folder(NamedTuple):
    name: str
    bugs: int
    labelled: int


def folder_counts(cases: Sequence[Case]) -> list[Folder]:
    """The folders that hold a bug, the one with the most first."""
    labelled = Counter(case.folder for case in cases)
    bugs = Counter(case.folder for case in cases if case.is_bug)
    folders = (Folder(name, count, labelled[name]) for name, count in bugs.items())
    return sorted(folders, key=lambda folder: (-folder.bugs, folder.name))
