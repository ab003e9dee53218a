"""Match the rows of a label file to a pool's files and a project's classes."""

import contextlib
import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice
from pathlib import Path

import numpy as np

from prioritization.archives.disk_list import DiskList, PagedList
from prioritization.archives.limits import DEFAULT_LIMITS, Limits
from prioritization.archives.sources import Source, file_source, open_source
from prioritization.classnames import indexed, whole_number
from prioritization.errors import InputError
from prioritization.exchange.file_index import IMAGE_ENDING, FileIndex
from prioritization.exchange.label_map import LabelMap, as_array
from prioritization.exchange.label_values import Label, propose_values
from prioritization.exchange.listed_classes import by_listed_classes
from prioritization.exchange.mapping import (
    PREVIEW_ROWS,
    NeedsMapping,
    Proposal,
    Reading,
    counted_values,
    most_values,
    shown,
)
from prioritization.exchange.reading import label_rows
from prioritization.exchange.row_matching import RowMatcher
from prioritization.exchange.row_store import RowStore
from prioritization.exchange.rows import LabelRow, Table, Target
from prioritization.labels import UNLABELLED


@dataclass(frozen=True)
class LabelFile:
    labels: Mapping[int, int]  # position in the pool -> class index, or NO_CLASS
    problems: list[str]  # of the first rows that were left out, and then how many more there are


def read_labels(
    path: Path,
    file_names: Iterable[str],
    classes: Sequence[str],
    limits: Limits = DEFAULT_LIMITS,
    *,
    former_names: Mapping[str, int] | None = None,
    digests: Iterable[str] = (),
) -> LabelFile:
    """Read labels in any known format, told by content. Rows without a label are passed over.

    `former_names` gives the index of each class that was renamed. `digests` are those of the pool's
    images, and are read only if the file is a data set with images of its own.

    Raises NeedsMapping if a person must confirm how it is read, or InputError if it is of no use.
    """
    with open_source(path, limits) as source:
        target = Target(FileIndex(file_names), classes, limits, former_names or {})
        return LabelReader(source, target, digests).labels()


def parse_labels(
    data: bytes, file_names: Sequence[str], classes: Sequence[str], limits: Limits = DEFAULT_LIMITS
) -> LabelFile:
    with file_source(io.BytesIO(data), "labels", limits) as source:
        return LabelReader(source, Target(FileIndex(file_names), classes, limits)).labels()


class LabelReader:
    """A label file, read by one pair of its columns."""

    def __init__(self, source: Source, target: Target, digests: Iterable[str] = ()) -> None:
        self._source = source
        self._target = target = replace(target, classes=indexed(target.classes), tables=[])
        self._is_name = cache(lambda label: whole_number(label) is None and target.is_name(label))
        read = label_rows(source, target)
        rows = (_named(row, self._is_name) if row.other_labels else row for row in read)
        self._rows = RowStore(rows, target.limits)
        self._digests = DiskList(digests if self._rows.has_digests else ())
        self._as_stored = _match_as_stored(self._rows, target.files, source)
        check_file_numbering(_names(self._rows, self._as_stored), target.files.names)

        self._places = self._rows.first_places(most_values(target.classes))
        tables = sorted(target.tables, key=lambda each: (not each.question, each.holds_indices))
        self._table = table = tables[0] if tables else self._as_table()
        self._proposed, doubt = propose_values(
            self._places, target, table.readings[0][1], holds_indices=table.holds_indices
        )
        if not doubt and (listed := by_listed_classes(self._places, source.members, target)):
            self._proposed, doubt = self._proposed | listed[0], listed[1]
        self._question = f"{table.question} {doubt}".strip()

    def labels(self) -> LabelFile:
        """Those of a file that has only one reading."""
        labels, problems = self._match(cache(self._target.class_of))
        if labels and not self._question:
            return LabelFile(labels, problems)
        raise NeedsMapping(self.proposal())

    def proposal(self) -> Proposal:
        """Raises InputError if no mapping would give a label."""
        reading, codes = self._reading()
        question, found = self._question, [(reading, codes)]
        if not question and not any(each.label != UNLABELLED for each in reading.values):
            problems = self._match(cache(self._target.class_of))[1]
            question = _nothing_usable(problems)
            if not reading.values:
                raise InputError(question)
        for columns in self._table.readings[1:] if question else ():
            with contextlib.suppress(InputError):
                other = LabelReader(self._source, replace(self._target, columns=columns))
                found.append(other._reading())
        if not (found := [each for each in found if each[0].values]):
            raise InputError(_nothing_usable(reading.problems))
        readings, all_codes = zip(*found, strict=True)
        table = self._table
        return Proposal(question, table.headings, table.rows, list(readings), np.stack(all_codes))

    def _reading(self) -> tuple[Reading, np.ndarray]:
        """Rows are matched to values as they would be to classes."""
        target, codes = self._target, {}
        firsts: dict[Label, tuple[int, Label]] = {}
        for value in self._places:
            # Two spellings of one class are one value, and so do not contradict each other.
            is_name = isinstance(value, str) and self._is_name(value)
            key = target.class_of(value) if is_name else shown(str(value))
            codes[value] = firsts.setdefault(key, (len(firsts), value))[0]

        def code_of(value: Label) -> int:
            if value in codes:
                return codes[value]
            if isinstance(value, str) and self._is_name(value):  # from another column
                return firsts.get(target.class_of(value), (len(firsts),))[0]
            raise InputError("The column has too many different values to hold labels.")

        matched, problems = self._match(code_of)
        values = [(str(x), self._places[x], self._proposed[x]) for _, x in firsts.values()]
        counted, by_file = counted_values(values, as_array(matched, len(target.files.names)))
        return Reading(*self._table.readings[0], counted, problems), by_file

    def _match(self, class_of: Callable[[Label], int]) -> tuple[LabelMap, list[str]]:
        matcher = RowMatcher(self._target.files, class_of, self._is_name, self._digests)
        return matcher.match(self._rows, as_stored=self._as_stored)

    def _as_table(self) -> Table:
        """For a format that has no columns to choose from."""
        pairs = (zip(batch.file_names, batch.labels, strict=True) for batch in self._rows)
        first = islice(chain.from_iterable(pairs), PREVIEW_ROWS)
        rows = [[shown(name), shown(str(label))] for name, label in first]
        return Table(["File", "Label"], rows, [("", "")], "", holds_indices=True)


def _nothing_usable(problems: list[str]) -> str:
    cause = problems[0] if problems else "Add a row for each labelled image."
    return f"The label file has no usable labels. {cause}"


def _named(row: LabelRow, is_name: Callable[[str], bool]) -> LabelRow:
    """A name in another column beats an index, which may count through another list of classes."""
    name = next(filter(is_name, row.other_labels), None)
    if name is None or not isinstance(row.label, str):
        return row
    return row if whole_number(row.label) is None else row._replace(label=name)


def _match_as_stored(rows: RowStore, files: FileIndex, source: Source) -> bool:
    """An archive may label the pool that it was exported from, or be the pool itself.

    All rows decide together: one row's path in the archive can be another row's original name.
    """
    if not rows.has_other_paths:
        return False
    members = DiskList.keyed((member.name, True) for member in source.members)
    if all(map(members.with_key, files.names)):
        return True
    return files.fit(_names(rows, False)) < files.fit(_names(rows, True))


def _names(rows: RowStore, as_stored: bool) -> Iterator[str]:
    return chain.from_iterable(batch.names(as_stored=as_stored) for batch in rows)


def check_file_numbering(
    names: Iterable[str], file_names: PagedList[str], subject: str = "The label file"
) -> None:
    """Counted from 1, all rows but the last would match, each with the wrong image."""
    past_the_end = str(len(file_names))
    named = {"0", past_the_end}.intersection(map(str.strip, names))
    if past_the_end not in named or "0" in named:
        return
    stems = {IMAGE_ENDING.sub("", name.rpartition("/")[2]) for name in file_names}
    if stems == set(map(str, range(len(file_names)))):
        raise InputError(
            f"{subject} names image {past_the_end} and no image 0, so it seems to count "
            "from 1. Number the images from 0."
        )
