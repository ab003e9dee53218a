"""Find the file and label columns in a table, however it was saved."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

from prioritization.archives.tables import (
    SEPARATORS,
    Record,
    cell_text,
    heading_columns,
    text_records,
)
from prioritization.errors import InputError
from prioritization.exchange.row_limit import ROWS_BEFORE_HEADER, check_table
from prioritization.exchange.rows import LabelRow, Target, row_of_choices
from prioritization.exchange.spreadsheet import from_text

_CHARACTERS_FOR_LAYOUT = 2**22
# Headings without case, spaces or punctuation. A later group counts only if no earlier one is used.
_FILE_HEADINGS = (
    {"filename", "file", "filepath", "path", "imagepath", "imagename", "imagefile", "fname"},
    {"image", "img", "imgpath", "imgname", "imagefilename", "imageurl", "url"},
    {"imageid", "imgid", "id", "index", "name"},
)
_LABEL_HEADINGS = (
    {"label", "labels", "truelabel", "trueclass", "groundtruth", "gt", "ytrue", "actual"}
    | {"actuallabel", "actualclass", "correctlabel", "correctedlabel", "newlabel"},
    {"class", "classname", "labelname", "category", "target"},
    {"classid", "classindex", "labelid", "labelindex", "categoryid", "choice"},
)
_NO_COLUMNS = (
    "The label file has no columns named file_name and label, and does not start with a "
    "file of the pool and its class. Make its first row: file_name,label"
)


class _Layout(NamedTuple):
    first_row: int
    file_column: int = 0
    label_column: int = 1
    columns: int = 2
    header: list[str] | None = None


def text_rows(text: str, target: Target) -> Iterator[LabelRow]:
    start = text[:_CHARACTERS_FOR_LAYOUT]
    tops = {
        separator: list(islice(text_records(start, separator, strict=False), ROWS_BEFORE_HEADER))
        for separator in SEPARATORS + " "
    }
    # A space separates only where there is no header: a title may well be "Image labels".
    layouts = chain(
        [(separator, _with_header(tops[separator], target)) for separator in SEPARATORS],
        ((separator, _without_header(top, target)) for separator, top in tops.items()),
    )
    for separator, layout in layouts:
        if layout:
            check_table(text, separator, layout.first_row, target.limits)
            return _rows(text_records(text, separator, strict=True), layout, target)
    raise InputError(_NO_COLUMNS)


def sheet_rows(sheets: Mapping[str, list[Record]], target: Target) -> Iterator[LabelRow]:
    found = {}
    for title, records in sheets.items():
        top = records[:ROWS_BEFORE_HEADER]
        if layout := _with_header(top, target) or _without_header(top, target):
            found[title] = _rows(records, layout, target)
    if len(found) > 1:
        titles = " and ".join(map(repr, found))
        raise InputError(f"The sheets {titles} each hold labels. Save one sheet to a file.")
    if not found:
        raise InputError(_NO_COLUMNS)
    return found.popitem()[1]


def object_row(place: str, item: Any) -> LabelRow:
    """A JSON object, whose keys are headings."""
    columns = _object_columns(tuple(item)) if isinstance(item, dict) else (None, None)
    if columns[0] is None:
        return LabelRow(place, "", problem="It has no file_name. Give it a file_name and a label.")
    values = list(item.values())
    file_name = cell_text(values[columns[0]])
    row = value_row(place, file_name, None if columns[1] is None else values[columns[1]])
    return row._replace(other_labels=tuple(cell_text(values[at]) for at in _others(tuple(item))))


def column_objects(document: Any) -> list[dict[str, Any]] | None:
    """The rows of a JSON table that is stored by column, as pandas writes it by default."""
    if not isinstance(document, dict) or not heading_columns(document, _FILE_HEADINGS):
        return None
    columns = {
        heading: dict(enumerate(cells)) if isinstance(cells, list) else cells
        for heading, cells in document.items()
    }
    if not all(isinstance(cells, dict) for cells in columns.values()):
        return None
    keys = list(next(iter(columns.values())))
    if any(cells.keys() != set(keys) for cells in columns.values()):
        raise InputError("The JSON's columns differ in length. Save a list of rows instead.")
    return [{heading: cells[key] for heading, cells in columns.items()} for key in keys]


def value_row(place: str, file_name: str, label: Any) -> LabelRow:
    choices = label if isinstance(label, list) else [label]
    # Python writes a data frame's missing value as NaN, which is not equal to itself.
    return row_of_choices(place, file_name, [cell_text(each) for each in choices if each == each])


@lru_cache(maxsize=16)
def _object_columns(keys: tuple[str, ...]) -> tuple[int | None, int | None]:
    return _column(keys, _FILE_HEADINGS, "file name"), _column(keys, _LABEL_HEADINGS, "label")


@lru_cache(maxsize=16)
def _others(keys: tuple[str, ...]) -> list[int]:
    """The columns that would hold the label if a likelier one did not."""
    columns = heading_columns(keys, [set().union(*_LABEL_HEADINGS)])
    return [column for column in columns if column != _column(keys, _LABEL_HEADINGS, "label")]


def _rows(records: Iterable[Record], layout: _Layout, target: Target) -> Iterator[LabelRow]:
    """Its loop runs millions of times, so each rare case is behind a cheap test."""
    first_row, file_column, label_column, columns, header = layout
    others, is_class = _others(tuple(header or ())), lru_cache(maxsize=2**16)(target.is_class)
    for number, cells in records:
        if number < first_row or cells == header:
            continue
        problem = None
        if len(cells) > columns:  # They may have shifted.
            problem = "It has too many cells. Quote text that holds the separator."
        elif len(cells) < columns:
            cells = cells + [""] * columns
        name, label = cells[file_column], cells[label_column]
        if label and not is_class(label) and _starts_another_table(name, label, target):
            raise InputError(
                f"Row {number} starts a table with other headings. Save one table to a file."
            )
        if "'" in name or "'" in label:
            name, label = from_text(name), from_text(label)
        other_labels = tuple(from_text(cells[column]) for column in others) if others else ()
        yield LabelRow(f"Row {number}", name, label, problem, None, None, other_labels)


def _starts_another_table(file_name: str, label: str, target: Target) -> bool:
    """Its rows would match, though they may hold predictions or have their columns swapped."""
    if not heading_columns([file_name, label], _FILE_HEADINGS) or not label.strip():
        return False
    return not (heading_columns([label], _LABEL_HEADINGS) or target.files.candidates(file_name))


def _file_column(header: list[str], below: list[Record], target: Target) -> int | None:
    """Of several, such as `id` and `name`, the one that finds files and that none contradicts."""
    columns = heading_columns(header, _FILE_HEADINGS)
    rows = [cells for _, cells in below if len(cells) > max(columns)] if columns[1:] else []
    found = {at: [set(target.files.candidates(cells[at])) for cells in rows] for at in columns}
    useful = [at for at in columns if any(found[at])]
    for at in useful:
        pairs = (pair for other in useful for pair in zip(found[at], found[other], strict=True))
        if all(own <= others and bool(own) == bool(others) for own, others in pairs):
            return at
    return _column(tuple(header), _FILE_HEADINGS, "file name")


def _with_header(records: list[Record], target: Target) -> _Layout | None:
    for at, (number, cells) in enumerate(records):
        if heading_columns(cells, _FILE_HEADINGS) and heading_columns(cells, _LABEL_HEADINGS):
            file = _file_column(cells, records[at + 1 :], target)
            label = _column(tuple(cells), _LABEL_HEADINGS, "label")
            return _Layout(number + 1, file or 0, label or 0, len(cells), cells)
    return None


def _without_header(records: list[Record], target: Target) -> _Layout | None:
    # Only the table's first row counts: below an unknown heading there may be predictions.
    number, cells = next((record for record in records if len(record[1]) > 1), (0, []))
    if len(cells) != 2:
        return None
    first, second = map(from_text, cells)
    if target.files.candidates(first) or target.is_class(second):
        return _Layout(number)
    if target.files.candidates(second) and target.is_class(first):
        return _Layout(number, file_column=1, label_column=0)
    return None


def _column(cells: tuple[str, ...], groups: Iterable[set[str]], what: str) -> int | None:
    columns = heading_columns(cells, groups)
    if len(columns) > 1:
        headings = " and ".join(repr(cells[column]) for column in columns)
        raise InputError(
            f"The columns {headings} could each hold the {what}. Remove or rename all but one."
        )
    return columns[0] if columns else None
