"""Reads a table that says things about a pool's images, such as their camera, site or date.

No message quotes a cell other than a file's name, since annotators can read a job's messages.
"""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from prioritization.archives.disk_list import in_batches
from prioritization.archives.limits import DEFAULT_LIMITS, Limits, check_label_rows
from prioritization.archives.sources import Source, open_source
from prioritization.classnames import distinct_names
from prioritization.errors import InputError
from prioritization.exchange.file_index import FileIndex
from prioritization.exchange.label_files import check_file_numbering
from prioritization.exchange.mapping import shown
from prioritization.exchange.row_matching import PROBLEMS_SHOWN, shortened
from prioritization.exchange.rows import Target
from prioritization.exchange.spreadsheet import from_text
from prioritization.exchange.table_files import Row, TableReader, text_of
from prioritization.exchange.table_layout import Layout, layout_by_content

MOST_COLUMNS = 50
MOST_CELLS = 20_000_000
NO_ROW = -1  # in place of a code

_LONGEST_HEADING = 100


class Cells(NamedTuple):
    texts: list[str]  # each once
    codes: np.ndarray  # by position in the pool: an index into `texts`, or NO_ROW

    @classmethod
    def of(cls, texts: Iterable[str], start: int = 0) -> "Cells":
        """From a text for each position from `start` on."""
        seen: dict[str, int] = {}
        codes = np.fromiter((seen.setdefault(text, len(seen)) for text in texts), np.int32)
        return cls(list(seen), np.pad(codes, (start, 0), constant_values=NO_ROW))

    def laid_over(self, earlier: "Cells") -> "Cells":
        """It has a text for every position: its own, or else the earlier one, or else none."""
        codes = np.zeros(max(len(self.codes), len(earlier.codes)), np.int32)
        seen = {"": 0}
        for texts, own in (earlier, self):
            renumbered = np.array([seen.setdefault(text, len(seen)) for text in texts], np.int32)
            given = np.flatnonzero(own != NO_ROW)
            codes[given] = renumbered[own[given]]
        used, places = np.unique(codes, return_inverse=True)
        texts = list(seen)
        return Cells([texts[at] for at in used.tolist()], places.astype(np.int32))


@dataclass(frozen=True)
class MetadataTable:
    columns: dict[str, Cells]  # by heading
    positions: np.ndarray  # of the images that have a row
    problems: list[str]  # of the first rows that were left out, and then how many more there are


def read_metadata(
    path: Path, file_names: Iterable[str], limits: Limits = DEFAULT_LIMITS
) -> MetadataTable:
    """Files are matched as a label file's are. A column without a heading is passed over."""
    files = FileIndex(file_names)
    with open_source(path, limits) as source:
        layout, records = _table_in(source, Target(files, [], limits))
        header, [file_column] = layout.header or [], layout.file_columns
        kept = [
            at for at, heading in enumerate(header) if clean_cell(heading) and at != file_column
        ]
        if not 0 < len(kept) <= MOST_COLUMNS:
            raise InputError(
                f"The table has {len(kept):,} columns with a heading beside its file names. "
                f"Give it from 1 to {MOST_COLUMNS}."
            )
        rows = _Rows(files, limits, len(header), file_column, kept)
        for batch in in_batches(records):
            rows.add(batch)
    headings = distinct_names([clean_cell(header[at])[:_LONGEST_HEADING] for at in kept])
    return rows.table(headings)


def _table_in(source: Source, target: Target) -> tuple[Layout, Iterator[Row]]:
    if (found := TableReader(target, layout_by_content, _flattened).read(source)) is None:
        raise InputError(
            "The table has no column of the pool's files with another column beside it, below a "
            "first row of headings such as: file_name,camera,date"
        )
    layout, _ = found
    if len(layout.file_columns) > 1:
        listed = " and ".join(repr(layout.headings[at]) for at in layout.file_columns[:3])
        raise InputError(
            f"The columns {listed} could each hold the file name. Head only one file_name."
        )
    return found


def _flattened(item: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: ", ".join(map(text_of, value)) if isinstance(value, list) else text_of(value)
        for key, value in item.items()
    }


def clean_cell(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(shown(from_text(cell)).split()))


class _Rows:
    def __init__(
        self, files: FileIndex, limits: Limits, width: int, file_column: int, kept: list[int]
    ) -> None:
        self._files, self._limits, self._width = files, limits, width
        self._file_column, self._kept = file_column, kept
        self._seen: list[dict[str, int]] = [{} for _ in kept]
        self._codes = np.full((len(kept), len(files.names)), NO_ROW, np.int32)
        self._contradicted: set[int] = set()
        self._ends: set[str] = set()  # the names that tell whether it counts from 0 or from 1
        self._problems: list[str] = []
        self._count = self._left_out = 0

    def add(self, records: Sequence[Row]) -> None:
        self._count += len(records)
        check_label_rows(self._count, self._limits)
        if self._count * len(self._kept) > MOST_CELLS:
            raise InputError(
                f"The table has more than the limit of {MOST_CELLS:,} cells. Split it by columns."
            )
        rows = [
            [x or "" for x in cells] + [""] * (self._width - len(cells)) for _, cells in records
        ]
        names = [from_text(cells[self._file_column]) for cells in rows]
        self._ends |= {"0", str(len(self._files.names))}.intersection(map(str.strip, names))
        positions = self._files.positions(names).tolist()
        for (number, _), cells, name, position in zip(records, rows, names, positions, strict=True):
            if len(cells) > self._width:  # They may have shifted.
                self._leave_out(number, "It has too many cells. Quote text with the separator.")
            elif position < 0:
                self._leave_out(number, self._why_no_file(name))
            elif not self._store(position, cells):
                self._contradicted.add(position)
                self._leave_out(number, f"Another row says otherwise of {name!r}. Keep one.")

    def table(self, headings: list[str]) -> MetadataTable:
        check_file_numbering(self._ends, self._files.names, "The table")
        self._codes[:, list(self._contradicted)] = NO_ROW
        positions = np.flatnonzero(self._codes[0] != NO_ROW)
        if not len(positions):
            cause = self._problems[0] if self._problems else "Add a row for each image."
            raise InputError(f"The table has no usable row. {cause}")
        columns = (Cells(list(x), codes) for x, codes in zip(self._seen, self._codes, strict=True))
        problems = shortened(self._problems, self._left_out)
        return MetadataTable(dict(zip(headings, columns, strict=True)), positions, problems)

    def _store(self, position: int, cells: list[str]) -> bool:
        """False if an earlier row for that image differs."""
        pairs = zip(self._seen, self._kept, strict=True)
        codes = [seen.setdefault(clean_cell(cells[at]), len(seen)) for seen, at in pairs]
        if self._codes[0, position] != NO_ROW:
            return codes == self._codes[:, position].tolist()
        self._codes[:, position] = codes
        return True

    def _why_no_file(self, name: str) -> str:
        try:
            if self._left_out < PROBLEMS_SHOWN:  # It is slow.
                self._files.position(name)
        except InputError as error:
            return str(error)
        return ""

    def _leave_out(self, number: int, cause: str) -> None:
        self._left_out += 1
        if self._left_out <= PROBLEMS_SHOWN:
            self._problems.append(f"Row {number}: {cause}")
