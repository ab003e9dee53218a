"""The cells of any table that has a row for each image: CSV, xlsx, Parquet, JSON or JSON Lines."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, islice
from typing import Any

from prioritization.archives.members import Member
from prioritization.archives.sources import Source
from prioritization.archives.tables import (
    SEPARATORS,
    Record,
    cell_text,
    is_workbook,
    sheet_records,
    text_records,
)
from prioritization.archives.text import decode_text, is_json, json_values
from prioritization.errors import InputError
from prioritization.exchange import row_limit
from prioritization.exchange.label_tables import column_objects
from prioritization.exchange.reading import refuse_old_workbook
from prioritization.exchange.rows import Target
from prioritization.exchange.table_layout import SAMPLE_ROWS, Layout
from prioritization.images.parquet import is_plain_table, plain_rows

_CHARACTERS_FOR_LAYOUT = 2**22
_SUMMARY = re.compile(
    r"\s*(?:(?:grand\s|sub)?totals?|sum|count|mean|median|average|avg|min|max"
    r"|summe|gesamt|(?:gesamt)?ergebnis|mittelwert|moyenne|promedio|totale|totaal)\s*:?\s*",
    re.IGNORECASE,
)

Row = tuple[int, list[Any]]  # Like a `Record`, but a number may be one already.
_Found = tuple[Layout | None, Iterable[Row]]


def text_of(cell: Any) -> str:
    return cell_text(cell) if cell == cell else ""  # A data frame's missing value is NaN.


@dataclass(frozen=True)
class TableReader:
    target: Target
    layout_of: Callable[[list[Record], Target], Layout | None]  # of a table's first rows
    flattened: Callable[[Mapping[str, Any]], dict[str, Any]]  # a JSON or Parquet row's cells

    def read(self, source: Source) -> tuple[Layout, Iterator[Row]] | None:
        """The rows are those below the header, less any of totals. None if it has no header."""
        layout, rows = self._of_source(source)
        if layout is None or layout.header is None:
            return None
        at = layout.file_columns[0]
        kept = [not self._is_summary(row, at) for row in zip(*layout.columns, strict=True)]
        sample = [list(compress(each, kept)) for each in layout.columns]
        below = (x for x in rows if x[0] >= layout.first_row and x[1] != layout.header)
        return layout._replace(columns=sample), (x for x in below if not self._is_summary(x[1], at))

    def _is_summary(self, cells: Sequence[Any], file_column: int) -> bool:
        name = text_of(cells[file_column]) if file_column < len(cells) else ""
        if not name.strip():
            return any(_SUMMARY.fullmatch(text_of(cell)) for cell in cells)
        return bool(_SUMMARY.fullmatch(name)) and not self.target.files.has_any([name])

    def _of_source(self, source: Source) -> _Found:
        first, limits = next(iter(source.members), None), self.target.limits
        if first and source.kind == "parquet" and is_plain_table(first):
            rows = map(self.flattened, plain_rows(first, limits))
            top = list(islice(rows, SAMPLE_ROWS))
            return self._of_objects(top, enumerate(chain(top, rows), start=1))
        if first and source.kind == "other":
            text = self._text_in(first)
            return self._of_json(text) if is_json(text) else self._of_text(text)
        if not is_workbook(source.members):
            raise InputError(
                "The file is not a table. Save it as CSV, xlsx, Parquet or JSON Lines."
            )
        row_limit.check_workbook(source.members, limits)
        return self._of_sheets(sheet_records(source.members))

    def _text_in(self, member: Member) -> str:
        if member.size > (most := self.target.limits.max_file_bytes):
            raise InputError(
                f"The table is larger than the limit of {most:,} bytes. Save it as Parquet, or "
                "upload a part and then add the other rows."
            )
        data = member.read()
        refuse_old_workbook(data)
        return decode_text(data)

    def _of_text(self, text: str) -> _Found:
        def reading(separator: str) -> tuple[int, Layout | None, str]:
            """Another separator may be in many rows too, as a decimal comma is, but less evenly."""
            records = text_records(text[:_CHARACTERS_FOR_LAYOUT], separator, strict=False)
            layout = self.layout_of(top := list(islice(records, SAMPLE_ROWS)), self.target)
            width = len(layout.header or ()) if layout else 0
            return sum(len(row) == width for _, row in top), layout, separator

        _, layout, separator = max(map(reading, SEPARATORS), key=lambda each: each[0])
        if layout:
            row_limit.check_table(text, separator, layout.first_row, self.target.limits)
        return layout, text_records(text, separator, strict=True)

    def _of_sheets(self, sheets: Mapping[str, list[Record]]) -> _Found:
        layouts = {x: self.layout_of(rows[:SAMPLE_ROWS], self.target) for x, rows in sheets.items()}
        found = {title: each for title, each in layouts.items() if each}
        has_any = self.target.files.has_any
        titles = [x for x, each in found.items() if has_any(each.columns[each.file_columns[0]])]
        if len(titles := titles or list(found)) > 1:
            listed = " and ".join(map(repr, titles))
            raise InputError(f"The sheets {listed} each list files. Save one sheet to a file.")
        return (found[titles[0]], sheets[titles[0]]) if titles else (None, ())

    def _of_json(self, text: str) -> _Found:
        row_limit.check_json(text, self.target.limits)
        items = json_values(text)
        whole = (column_objects(items[0][1]) or items[0][1]) if len(items) == 1 else None
        if isinstance(whole, list):
            items = list(enumerate(whole, start=1))
        if odd := next((number for number, item in items if not isinstance(item, dict)), None):
            raise InputError(f"Row {odd} must be an object, with a key such as file_name.")
        objects = [(number, self.flattened(item)) for number, item in items]
        return self._of_objects([item for _, item in objects], objects)

    def _of_objects(
        self, telling: list[dict[str, Any]], objects: Iterable[tuple[int, dict[str, Any]]]
    ) -> _Found:
        """The keys of the `telling` objects are the header."""
        keys = dict.fromkeys(chain.from_iterable(telling))

        def cells(number: int, item: dict[str, Any]) -> Row:
            if not item.keys() <= keys.keys():
                raise InputError(f"Row {number} has other keys than the first rows. List them all.")
            return number, [item.get(key) for key in keys]

        texts = ([text_of(item.get(key)) for key in keys] for item in telling[:SAMPLE_ROWS])
        layout = self.layout_of(list(enumerate([list(keys), *texts])), self.target)
        return layout, (cells(*each) for each in objects)
