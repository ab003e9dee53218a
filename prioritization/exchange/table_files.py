"""The cells of any table that has a row for each image: CSV, xlsx, Parquet, JSON or JSON Lines."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from prioritization.archives.limits import Limits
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
from prioritization.exchange.file_index import FileIndex
from prioritization.exchange.label_tables import column_objects
from prioritization.exchange.rows import Target
from prioritization.exchange.table_layout import SAMPLE_ROWS, Layout, layout_by_content
from prioritization.images.parquet import is_plain_table, plain_rows

_CHARACTERS_FOR_LAYOUT = 2**22
_NO_TABLE = "The file is not a table. Save it as CSV, xlsx, Parquet or JSON Lines."
_NO_FILE_COLUMN = (
    "The table has no column of the pool's files with another column beside it, below a first "
    "row of headings such as: file_name,camera,date"
)

Cells = tuple[Layout, Iterator[Record]]


def read_table(source: Source, files: FileIndex, limits: Limits) -> Cells:
    """Its layout, which has a header and one file column, and the rows below that header."""
    layout, records = _cells(source, Target(files, [], limits))
    if layout.header is None:
        raise InputError(_NO_FILE_COLUMN)
    if len(layout.file_columns) > 1:
        listed = " and ".join(repr(layout.headings[at]) for at in layout.file_columns[:3])
        raise InputError(
            f"The columns {listed} could each hold the file name. Head only one file_name."
        )
    return layout, (x for x in records if x[0] >= layout.first_row and x[1] != layout.header)


def _cells(source: Source, target: Target) -> Cells:
    first, limits = next(iter(source.members), None), target.limits
    if first and source.kind == "parquet" and is_plain_table(first):
        rows = plain_rows(first, limits)
        top = next(rows, {})
        return _of_objects(list(top), chain([top], rows), target)
    if is_workbook(source.members):
        row_limit.check_workbook(source.members, limits)
        return _of_sheets(sheet_records(source.members), target)
    if first is None or source.kind != "other":
        raise InputError(_NO_TABLE)
    if first.size > limits.max_file_bytes:
        raise InputError(
            f"The table is larger than the limit of {limits.max_file_bytes:,} bytes. Split it."
        )
    text = decode_text(first.read())
    return _of_json(text, target) if is_json(text) else _of_text(text, target)


def _of_text(text: str, target: Target) -> Cells:
    start = text[:_CHARACTERS_FOR_LAYOUT]
    tops = {x: list(islice(text_records(start, x, strict=False), SAMPLE_ROWS)) for x in SEPARATORS}
    # Another separator may be in every row too, as a decimal comma is, but not in the header.
    for separator in sorted(tops, key=lambda x: -sum(len(row) > 1 for _, row in tops[x])):
        if layout := layout_by_content(tops[separator], target):
            row_limit.check_table(text, separator, layout.first_row, target.limits)
            return layout, text_records(text, separator, strict=True)
    raise InputError(_NO_FILE_COLUMN)


def _of_sheets(sheets: Mapping[str, list[Record]], target: Target) -> Cells:
    layouts = {name: layout_by_content(rows[:SAMPLE_ROWS], target) for name, rows in sheets.items()}
    found = {
        name: each
        for name, each in layouts.items()
        if each and target.files.has_any(each.columns[each.file_columns[0]])
    }
    if len(found) > 1:
        names = " and ".join(map(repr, found))
        raise InputError(f"The sheets {names} each name images. Save one sheet to a file.")
    if not found:
        raise InputError(_NO_FILE_COLUMN)
    name, layout = found.popitem()
    return layout, iter(sheets[name])


def _of_json(text: str, target: Target) -> Cells:
    row_limit.check_json(text, target.limits)
    items = [value for _, value in json_values(text)]
    if len(items) == 1:
        items = column_objects(items[0]) or (items[0] if isinstance(items[0], list) else items)
    if not all(isinstance(item, dict) for item in items):
        raise InputError("Each row of the JSON must be an object, with a key such as file_name.")
    return _of_objects(list(dict.fromkeys(chain.from_iterable(items))), items, target)


def _of_objects(keys: Sequence[str], items: Iterable[Mapping[str, Any]], target: Target) -> Cells:
    records = enumerate(chain([list(keys)], ([_cell(x.get(key)) for key in keys] for x in items)))
    top = list(islice(records, SAMPLE_ROWS))
    if not (layout := layout_by_content(top, target)):
        raise InputError(_NO_FILE_COLUMN)
    return layout, chain(top, records)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return cell_text(value) if value == value else ""  # NaN is not equal to itself.
