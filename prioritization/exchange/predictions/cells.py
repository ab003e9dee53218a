"""The header and the rows of a table in any format, found as a label file's are."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, NamedTuple

from prioritization.archives.limits import Limits
from prioritization.archives.members import Member
from prioritization.archives.sources import Source
from prioritization.archives.tables import (
    SEPARATORS,
    Record,
    cell_text,
    heading_columns,
    is_workbook,
    sheet_records,
    text_records,
)
from prioritization.archives.text import decode_text, is_json, json_values
from prioritization.errors import InputError
from prioritization.exchange import row_limit
from prioritization.exchange.file_index import IMAGE_ENDING, FileIndex
from prioritization.exchange.label_tables import column_objects
from prioritization.exchange.reading import refuse_old_workbook
from prioritization.exchange.rows import Target
from prioritization.exchange.table_layout import FILE_HEADINGS, SAMPLE_ROWS, layout_by_content
from prioritization.images.parquet import is_plain_table, plain_rows

EXAMPLES = "file_name,cat,dog for each class's score, or file_name,predicted,confidence"
_CHARACTERS_FOR_LAYOUT = 2**22
_HOLDS_SCORES = re.compile(r"prob|logit|score|pred|output|softmax|conf", re.IGNORECASE)

Row = tuple[int, list[Any]]  # Like a `Record`, but a number may be one already.


class Head(NamedTuple):
    first_row: int
    header: list[str]
    file_column: int
    sample: list[list[str]]  # the first cells of each column


def table_cells(source: Source, limits: Limits) -> tuple[Head, Iterator[Row]]:
    """The rows are those below the header, each as long as it."""
    head, rows = _head_and_rows(source, limits)
    if head is None:
        raise InputError(
            "The table has no header with a column of file names, or no rows. Begin it with a row "
            f"such as {EXAMPLES}."
        )
    return head, _below(head, rows)


def _head_and_rows(source: Source, limits: Limits) -> tuple[Head | None, Iterable[Row]]:
    first = next(iter(source.members), None)
    if first and source.kind == "parquet" and is_plain_table(first):
        rows = map(_flattened, plain_rows(first, limits))
        top = list(islice(rows, SAMPLE_ROWS))
        return _of_objects(top, enumerate(chain(top, rows), start=1), limits)
    if first and source.kind == "other":
        return _of_document(first, limits)
    if not is_workbook(source.members):
        raise InputError("This is no table. Save the predictions as CSV, xlsx, Parquet or JSONL.")
    row_limit.check_workbook(source.members, limits)
    sheets = sheet_records(source.members)
    found = {title: x for title, rows in sheets.items() if (x := _head(rows[:SAMPLE_ROWS], limits))}
    if len(found) > 1:
        titles = " and ".join(map(repr, found))
        raise InputError(f"The sheets {titles} each list files. Save one sheet to a file.")
    return next(((head, sheets[title]) for title, head in found.items()), (None, ()))


def _of_document(member: Member, limits: Limits) -> tuple[Head | None, Iterable[Row]]:
    if member.size > limits.max_file_bytes:
        raise InputError(
            f"The table is larger than the limit of {limits.max_file_bytes:,} bytes. Save it as "
            "Parquet, or upload a part and add the other rows to it."
        )
    data = member.read()
    refuse_old_workbook(data)
    text = decode_text(data)
    if is_json(text):
        row_limit.check_json(text, limits)
        items = json_values(text)
        if len(items) == 1 and isinstance(
            whole := column_objects(items[0][1]) or items[0][1], list
        ):
            items = list(enumerate(whole, start=1))
        if odd := next((number for number, item in items if not isinstance(item, dict)), None):
            raise InputError(f"Row {odd} is no JSON object. Give each image one, with a file_name.")
        objects = [(number, _flattened(item)) for number, item in items]
        return _of_objects([item for _, item in objects], objects, limits)

    def reading(separator: str) -> tuple[int, Head | None, str]:
        """Another separator may be in many rows too, as a decimal comma is, but not so evenly."""
        records = text_records(text[:_CHARACTERS_FOR_LAYOUT], separator, strict=False)
        head = _head(top := list(islice(records, SAMPLE_ROWS)), limits)
        return sum(len(row) == len(head.header) for _, row in top) if head else 0, head, separator

    _, head, separator = max(map(reading, SEPARATORS), key=lambda each: each[0])
    if head:
        row_limit.check_table(text, separator, head.first_row, limits)
    return head, text_records(text, separator, strict=True)


def _of_objects(
    telling: list[dict[str, Any]], objects: Iterable[tuple[int, dict[str, Any]]], limits: Limits
) -> tuple[Head | None, Iterable[Row]]:
    """The keys of the `telling` objects are the header."""
    keys = dict.fromkeys(chain.from_iterable(telling))

    def cells(number: int, item: dict[str, Any]) -> Row:
        if not item.keys() <= keys.keys():
            raise InputError(f"Row {number} has other classes than the first rows. List them all.")
        return number, [item.get(key) for key in keys]

    texts = ([text_of(item.get(key)) for key in keys] for item in telling[:SAMPLE_ROWS])
    return _head(list(enumerate([list(keys), *texts])), limits), (cells(*x) for x in objects)


def text_of(cell: Any) -> str:
    return cell_text(cell) if cell == cell else ""  # A data frame's missing value is NaN.


def _flattened(item: Mapping[str, Any]) -> dict[str, Any]:
    """Scores may be nested: by class, in a list, or as a Hugging Face pipeline gives them."""
    flat: dict[str, Any] = {}
    for key, value in item.items():
        if isinstance(value, list | dict) and _HOLDS_SCORES.search(key):
            prefix = "logit" if "logit" in key.lower() else "score"
            pairs = value.items() if isinstance(value, dict) else map(_pair, enumerate(value))
            flat |= {f"{prefix}_{name}": score for name, score in pairs}
        else:
            flat[key] = value
    return flat


def _pair(numbered: tuple[int, Any]) -> tuple[Any, Any]:
    item = numbered[1]
    if isinstance(item, dict) and item.keys() >= {"label", "score"}:
        return item["label"], item["score"]
    return item if isinstance(item, tuple) else numbered  # Parquet's maps are lists of tuples.


def _head(top: list[Record], limits: Limits) -> Head | None:
    if (layout := layout_by_content(top, Target(FileIndex(()), (), limits))) is None:
        return None
    first_row, header, sample = layout.first_row, layout.header, layout.columns
    if header is None:  # Headings such as 0, 1 and 2 look like a row of labels.
        first_row, header, sample = first_row + 1, [x[0] for x in sample], [x[1:] for x in sample]
        if any(IMAGE_ENDING.search(cell.strip()) for cell in header):
            return None
    # Without a pool to ask, the column that tells most rows apart: a path, and not its last part.
    columns = [*layout.file_columns, *heading_columns(header, [set().union(*FILE_HEADINGS[:-1])])]
    return Head(first_row, header, max(columns, key=lambda at: len(set(sample[at]))), sample)


def _below(head: Head, rows: Iterable[Row]) -> Iterator[Row]:
    width = len(head.header)
    for number, cells in rows:
        if number < head.first_row or cells == head.header:
            continue
        if len(cells) > width:
            raise InputError(
                f"Row {number} has more cells than the header. Quote text that holds the separator."
            )
        yield number, cells + [""] * (width - len(cells))
