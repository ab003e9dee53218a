"""The header and the rows of a table of predictions, which is read without a pool to ask."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from prioritization.archives.limits import Limits
from prioritization.archives.sources import Source
from prioritization.archives.tables import Record, heading_columns
from prioritization.errors import InputError
from prioritization.exchange.file_index import IMAGE_ENDING, FileIndex
from prioritization.exchange.rows import Target
from prioritization.exchange.table_files import Row, TableReader
from prioritization.exchange.table_layout import FILE_HEADINGS, Layout, layout_by_content

EXAMPLES = "file_name,cat,dog for each class's score, or file_name,predicted,confidence"
_HOLDS_SCORES = re.compile(r"prob|logit|score|pred|output|softmax|conf", re.IGNORECASE)


class Head(NamedTuple):
    header: list[str]
    file_column: int
    sample: list[list[str]]  # the first cells of each column


def table_cells(source: Source, limits: Limits) -> tuple[Head, Iterator[Row]]:
    """The rows are those below the header, each as long as it."""
    found = TableReader(Target(FileIndex(()), (), limits), _layout, _flattened).read(source)
    if found is None:
        raise InputError(
            "The table has no header with a column of file names, or no rows. Begin it with a row "
            f"such as {EXAMPLES}."
        )
    layout, rows = found
    head = Head(layout.header or [], layout.file_columns[0], layout.columns)
    return head, _filled(rows, len(head.header))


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


def _layout(top: list[Record], target: Target) -> Layout | None:
    if (layout := layout_by_content(top, target)) is None:
        return None
    first_row, header, sample = layout.first_row, layout.header, layout.columns
    if header is None:  # Headings such as 0, 1 and 2 look like a row of labels.
        first_row, header, sample = first_row + 1, [x[0] for x in sample], [x[1:] for x in sample]
        if any(IMAGE_ENDING.search(cell.strip()) for cell in header):
            return None
    # The column that tells most rows apart: a path, and not its last part.
    columns = [*layout.file_columns, *heading_columns(header, [set().union(*FILE_HEADINGS[:-1])])]
    return Layout(first_row, header, sample, [max(columns, key=lambda at: len(set(sample[at])))])


def _filled(rows: Iterable[Row], width: int) -> Iterator[Row]:
    for number, cells in rows:
        if len(cells) > width:
            raise InputError(
                f"Row {number} has more cells than the header. Quote text that holds the separator."
            )
        yield number, cells + [""] * (width - len(cells))
