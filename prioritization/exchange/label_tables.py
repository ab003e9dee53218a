"""Read the rows of a table, however it was saved."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice, product
from typing import Any

from prioritization.archives.tables import (
    SEPARATORS,
    Record,
    cell_text,
    heading_columns,
    text_records,
)
from prioritization.errors import InputError
from prioritization.exchange.label_columns import LABEL_HEADINGS, label_columns
from prioritization.exchange.label_values import flag_of
from prioritization.exchange.mapping import MOST_READINGS, PREVIEW_ROWS, shown
from prioritization.exchange.row_limit import check_table
from prioritization.exchange.rows import LabelRow, Table, Target, row_of_choices
from prioritization.exchange.spreadsheet import from_text
from prioritization.exchange.table_layout import (
    FILE_HEADINGS,
    SAMPLE_ROWS,
    Layout,
    layout_by_content,
    layout_by_headings,
)

_CHARACTERS_FOR_LAYOUT = 2**22
_COLUMNS_SHOWN = 20
_TOO_MANY_CELLS = "It has too many cells. Quote text that holds the separator."


class NoLabelColumns(InputError):
    def __init__(self) -> None:
        super().__init__(
            "The label file has no column of the pool's files with a column of labels beside it. "
            "Give each row a file's name and its class's name, below a first row such as: "
            "file_name,label"
        )


def text_rows(text: str, target: Target) -> Iterator[LabelRow]:
    start = text[:_CHARACTERS_FOR_LAYOUT]

    def top(separator: str) -> list[Record]:
        return list(islice(text_records(start, separator, strict=False), SAMPLE_ROWS))

    def layouts() -> Iterator[tuple[str, Layout | None]]:
        for each in SEPARATORS:
            yield each, layout_by_headings(top(each), target.files, LABEL_HEADINGS)
        # Another separator may occur in a few cells, but this one is in every row.
        for each in sorted(SEPARATORS, key=lambda x: -sum(len(row) > 1 for _, row in top(x))):
            yield each, layout_by_content(top(each), target)
        # A space separates only two columns, as names and titles hold spaces too.
        if (layout := layout_by_content(top(" "), target)) and len(layout.columns) == 2:
            yield " ", layout

    for separator, layout in layouts():
        if layout:
            check_table(text, separator, layout.first_row, target.limits)
            records = text_records(text, separator, strict=True)
            return _rows(records, layout, target, is_list=separator.isspace())
    raise NoLabelColumns


def sheet_rows(sheets: Mapping[str, list[Record]], target: Target) -> Iterator[LabelRow]:
    layouts = {title: _layout(records[:SAMPLE_ROWS], target) for title, records in sheets.items()}
    found = {title: layout for title, layout in layouts.items() if layout}
    plain = {
        title: layout
        for title, layout in found.items()
        if not layout.header or heading_columns(layout.header, LABEL_HEADINGS)
    }
    if len(found := plain or found) > 1:
        titles = " and ".join(map(repr, found))
        raise InputError(f"The sheets {titles} each hold labels. Save one sheet to a file.")
    if not found:
        raise NoLabelColumns
    title, layout = found.popitem()
    return _rows(sheets[title], layout, target)


def keyed_rows(
    keys: Sequence[str], items: Iterable[Mapping[str, Any]], target: Target
) -> Iterator[LabelRow]:
    """A table whose rows are objects, as in JSON and Parquet."""
    cells = ([_cell(item.get(key)) for key in keys] for item in items)
    records = enumerate(chain([list(keys)], cells))
    top = list(islice(records, SAMPLE_ROWS))
    if not (layout := _layout(top, target)):
        raise NoLabelColumns
    return _rows(chain(top, records), layout, target)


def keys_to_choose_from(items: Sequence[Any]) -> list[str]:
    """The keys of JSON objects, unless `object_row` can tell their file and label by heading."""
    if not all(isinstance(item, dict) for item in items):
        return []
    shapes = dict.fromkeys(map(tuple, items))
    groups = (FILE_HEADINGS, LABEL_HEADINGS)
    counts = {tuple(len(heading_columns(keys, each)) for each in groups) for keys in shapes}
    is_plain = (1, 1) in counts and max(map(max, counts)) == 1
    keys = list(dict.fromkeys(chain.from_iterable(shapes)))
    if is_plain and len(keys) > 2:  # Another key may name the classes that the label numbers.
        label = keys[heading_columns(keys, LABEL_HEADINGS)[0]]
        is_plain = not all(type(item.get(label)) is int for item in items)
    return [] if is_plain else keys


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
    if not isinstance(document, dict) or not heading_columns(document, FILE_HEADINGS):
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


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return cell_text(value) if value == value else ""


@lru_cache(maxsize=16)
def _object_columns(keys: tuple[str, ...]) -> tuple[int | None, int | None]:
    file, label = (heading_columns(keys, each) for each in (FILE_HEADINGS, LABEL_HEADINGS))
    return file[0] if len(file) == 1 else None, label[0] if len(label) == 1 else None


@lru_cache(maxsize=16)
def _others(keys: tuple[str, ...]) -> list[int]:
    """The columns that would hold the label if a likelier one did not."""
    likeliest = heading_columns(keys, LABEL_HEADINGS)
    columns = heading_columns(keys, [set().union(*LABEL_HEADINGS)])
    return [column for column in columns if column not in likeliest]


def _layout(top: list[Record], target: Target) -> Layout | None:
    return layout_by_headings(top, target.files, LABEL_HEADINGS) or layout_by_content(top, target)


def _rows(
    records: Iterable[Record], layout: Layout, target: Target, *, is_list: bool = False
) -> Iterator[LabelRow]:
    """`is_list`: without a header it is a list like CVAT's, whose classes are in another file."""
    names, header = layout.headings, layout.header
    columns, question = label_columns(layout, target)
    if not columns:
        raise NoLabelColumns
    if len(layout.file_columns) > 1:
        listed = " and ".join(repr(names[at]) for at in layout.file_columns[:3])
        question = f"The columns {listed} could each hold the file name. {question}".strip()
    pairs = islice(product(columns, layout.file_columns), MOST_READINGS)
    readings = {(names[file], label.name): (file, label) for label, file in pairs}
    chosen = target.columns if target.columns in readings else next(iter(readings))
    file, label = readings[chosen]
    is_headed = not label.headings and label.at in heading_columns(header or [], LABEL_HEADINGS)
    first_cells = (map(shown, cells[:PREVIEW_ROWS]) for cells in layout.columns[:_COLUMNS_SHOWN])
    target.tables.append(
        Table(
            names[:_COLUMNS_SHOWN],
            [list(row) for row in zip(*first_cells, strict=True)],
            list(dict.fromkeys([chosen, *readings])),
            question,
            holds_indices=is_headed or not (header or is_list),
        )
    )
    if label.headings:
        return _flagged_rows(records, layout, file, label.headings, target)
    others = _others(tuple(header or ())) if is_headed else []
    return _labelled_rows(records, layout, file, label.at, others, target)


def _labelled_rows(
    records: Iterable[Record],
    layout: Layout,
    file_column: int,
    label_column: int,
    others: list[int],
    target: Target,
) -> Iterator[LabelRow]:
    """Its loop runs millions of times, so each rare case is behind a cheap test."""
    first_row, header, columns = layout.first_row, layout.header, len(layout.columns)
    is_class = lru_cache(maxsize=2**16)(target.is_class)
    for number, cells in records:
        if number < first_row or cells == header:
            continue
        problem = None
        if len(cells) > columns:  # They may have shifted.
            problem = _TOO_MANY_CELLS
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


def _flagged_rows(
    records: Iterable[Record],
    layout: Layout,
    file_column: int,
    headings: dict[int, str],
    target: Target,
) -> Iterator[LabelRow]:
    """A row's label is the heading of the column that holds 1. A class's column comes first."""
    columns = len(layout.columns)
    for number, cells in records:
        if number < layout.first_row or cells == layout.header:
            continue
        is_too_long, cells = len(cells) > columns, cells + [""] * (columns - len(cells))
        flags = {name: flag_of(cells[at].strip() or "0") for at, name in headings.items()}
        marked = [name for name, flag in flags.items() if flag]
        marked = list(filter(target.resembles_name, marked)) or marked
        row = row_of_choices(f"Row {number}", from_text(cells[file_column]), marked)
        if is_too_long:
            row = row._replace(problem=_TOO_MANY_CELLS)
        elif None in flags.values():
            row = row._replace(problem="A class's column holds neither 0 nor 1. Correct it.")
        yield row


def _starts_another_table(file_name: str, label: str, target: Target) -> bool:
    """Its rows would match, though they may hold predictions or have their columns swapped."""
    if not heading_columns([file_name, label], FILE_HEADINGS) or not label.strip():
        return False
    return not (heading_columns([label], LABEL_HEADINGS) or target.files.candidates(file_name))
