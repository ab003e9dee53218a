"""Gives each row of a label file its image and its class, or the reason why it has none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import compress, islice

import numpy as np

from prioritization.archives.disk_list import DiskList
from prioritization.errors import InputError
from prioritization.exchange.file_index import NO_FILE, FileIndex, absolute_path
from prioritization.exchange.label_map import LabelMap
from prioritization.exchange.row_store import Batch, RowStore
from prioritization.exchange.rows import LabelRow
from prioritization.labels import UNLABELLED

PROBLEMS_SHOWN = 1000
_UNUSABLE = -3  # in place of a label. A blank one is UNLABELLED.
_ANOTHER_IMAGE = (
    "The pool has another picture under this name. If the labels fit it all the same, save them "
    "without their images."
)
_ANOTHER_FILE = "Another row names a different file that could also be {!r}. Keep one."
_ANOTHER_CLASS = "Another row gives {!r} a different class. Keep one."


def shortened(problems: list[str], count: int) -> list[str]:
    """The first ones, of this many in all."""
    more = [f"And {count - PROBLEMS_SHOWN:,} more."] if count > PROBLEMS_SHOWN else []
    return [*problems[:PROBLEMS_SHOWN], *more]


@dataclass(frozen=True)
class RowMatcher:
    """Rows are judged in batches. Only those whose problem is shown are put into words."""

    files: FileIndex
    class_of: Callable[[int | str], int]  # raises InputError
    is_name: Callable[[str], bool]
    digests: DiskList[str]  # of the pool's images, if the rows have any

    def match(self, rows: RowStore, *, as_stored: bool) -> tuple[LabelMap, list[str]]:
        """The labels by position in the pool, and the problems."""
        code_of, empty = cache(self._code_of), np.zeros((2, 0), np.int32)
        judged = (self._judged(batch, as_stored, code_of) for batch in rows)
        positions, given = np.hstack([empty, *judged])
        is_used = (given != _UNUSABLE) & (given != UNLABELLED)
        labels = np.full(len(self.files.names), UNLABELLED, np.int32)
        labels[positions[is_used]] = given[is_used]

        differing = positions[is_used][labels[positions[is_used]] != given[is_used]]
        conflicts = dict.fromkeys(differing.tolist(), _ANOTHER_CLASS)
        twins = _named_by_several_paths(rows, as_stored, np.where(is_used, positions, NO_FILE))
        conflicts |= dict.fromkeys(twins, _ANOTHER_FILE)
        labels[list(conflicts)] = UNLABELLED
        is_left_out = given == _UNUSABLE
        is_left_out[is_used] = labels[positions[is_used]] == UNLABELLED

        def problems() -> Iterator[str]:
            for span, batch in rows.numbered() if is_left_out.any() else ():
                names = batch.names(as_stored=as_stored)
                for at in np.flatnonzero(is_left_out[span]).tolist():
                    row, position = batch.row(at), int(positions[span][at])
                    cause = self._problem(row, names[at], position)
                    cause = cause or conflicts[position].format(self.files.names[position])
                    yield f"{row.place}: {cause}"

        first = list(islice(problems(), PROBLEMS_SHOWN))
        return LabelMap.of_array(labels), shortened(first, int(is_left_out.sum()))

    def _judged(
        self, batch: Batch, as_stored: bool, code_of: Callable[[int | str], int]
    ) -> np.ndarray:
        """Each row's position, and its label."""
        names = batch.names(as_stored=as_stored)
        positions = self.files.positions(names)
        given = np.fromiter(map(code_of, batch.labels), np.int32, len(names))
        given[(positions == NO_FILE) | ((positions < 0) & (given != UNLABELLED))] = _UNUSABLE
        if any(batch.problems) or any(batch.other_labels) or self.digests:
            for at in np.flatnonzero(given != _UNUSABLE).tolist():
                if self._problem(batch.row(at), names[at], int(positions[at])):
                    given[at] = _UNUSABLE
        return np.stack([positions, given])

    def _code_of(self, label: int | str) -> int:
        try:
            return UNLABELLED if _is_blank(label) else self.class_of(label)
        except InputError:
            return _UNUSABLE

    def _problem(self, row: LabelRow, name: str, position: int) -> str | None:
        """What is wrong with the row, whatever the other rows say."""
        if row.problem:
            return row.problem
        if _is_blank(row.label):
            is_lost = position == NO_FILE
            return "It has neither a file of the pool nor a label. Correct it." if is_lost else None
        try:
            position = position if position >= 0 else self.files.position(name)
            label = self.class_of(row.label)
            if self.digests and row.digest != self.digests[position]:
                return _ANOTHER_IMAGE
            for other in filter(self.is_name, row.other_labels):
                if self.class_of(other) != label:
                    return f"Its columns give both {row.label!r} and {other!r}. Keep one."
        except InputError as error:
            return str(error)
        return None


def _is_blank(label: int | str) -> bool:
    return isinstance(label, str) and not label.strip()


def _named_by_several_paths(rows: RowStore, as_stored: bool, positions: np.ndarray) -> set[int]:
    """The positions that rows reach by different absolute paths."""
    counts = np.bincount(positions - NO_FILE)
    is_repeated = (positions != NO_FILE) & (counts[positions - NO_FILE] > 1)
    first_paths: dict[int, str] = {}
    found = set()
    for span, batch in rows.numbered() if is_repeated.any() else ():
        pairs = zip(batch.names(as_stored=as_stored), positions[span].tolist(), strict=True)
        for name, position in dict(compress(pairs, is_repeated[span].tolist())).items():
            if (path := absolute_path(name)) and first_paths.setdefault(position, path) != path:
                found.add(position)
    return found
