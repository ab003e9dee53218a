"""Label Studio's CSV and JSON-MIN, where the answers lie among the columns of the tasks' data."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from prioritization.archives.tables import SEPARATORS, Record, cell_text, text_records
from prioritization.classnames import NONE_OF_THESE, is_class_name
from prioritization.errors import InputError
from prioritization.exchange.file_index import IMAGE_ENDING
from prioritization.exchange.label_studio import task_file_name
from prioritization.exchange.row_limit import ROWS_BEFORE_HEADER, check_table
from prioritization.exchange.rows import LabelRow, Target, row_of_choices

_Task = tuple[str, dict[str, Any]]  # its place in the file, and its values by column

_MARKS = {"annotation_id", "annotator"}
_NOT_ANSWERS = _MARKS | {"id", "created_at", "updated_at", "lead_time", "agreement"}
_NOT_ANSWERS |= {"image", "file_name", "rank", "score"}  # as our own tasks have them
_USUAL_CONTROL = "choice"
_CHARACTERS_FOR_HEADER = 2**16


def text_rows(text: str, target: Target) -> Iterator[LabelRow] | None:
    """None if it is some other table."""
    start = text[:_CHARACTERS_FOR_HEADER]
    for separator in SEPARATORS if "annotator" in start.lower() else "":
        if header := _header(text_records(start, separator, strict=False)):
            check_table(text, separator, header[0] + 1, target.limits)
            records = partial(text_records, text, separator, strict=True)
            return _rows(partial(_tasks, records, header), target)
    return None


def sheet_rows(sheets: Mapping[str, list[Record]], target: Target) -> Iterator[LabelRow] | None:
    found = [(rows, header) for rows in sheets.values() if (header := _header(rows))]
    if len(found) > 1:
        raise InputError("Several sheets hold labels. Save one sheet to a file.")
    return _rows(partial(_tasks, lambda: found[0][0], found[0][1]), target) if found else None


def json_rows(items: list[tuple[str, Any]], target: Target) -> Iterator[LabelRow] | None:
    are_objects = all(isinstance(item, dict) for _, item in items)
    if are_objects and any(item.keys() >= _MARKS for _, item in items):
        return _rows(lambda: items, target, _controls(items))
    return None


def _header(records: Iterable[Record]) -> Record | None:
    for number, cells in islice(records, ROWS_BEFORE_HEADER):
        if set(map(_heading, cells)) >= _MARKS:
            return number, cells
    return None


def _heading(cell: str) -> str:
    return "_".join(cell.lower().split())


def _tasks(records: Callable[[], Iterable[Record]], header: Record) -> Iterator[_Task]:
    headings = list(map(_heading, header[1]))
    if repeated := {each for each in headings if each and headings.count(each) > 1}:
        raise InputError(f"Several columns are headed {min(repeated)!r}. Remove all but one.")
    for number, cells in records():
        if number <= header[0] or cells == header[1]:
            continue
        if len(cells) > len(headings):
            raise InputError(
                f"Row {number} has too many cells. Quote text that holds the separator."
            )
        values = [*map(str.strip, cells), *[""] * len(headings)]
        yield f"Row {number}", dict(zip(headings, values, strict=False))


def _controls(tasks: Iterable[_Task]) -> set[str]:
    """JSON-MIN writes a task's data, its id, its answers, and then who gave them."""
    found: set[str] = set()
    for keys in {tuple(task) for _, task in tasks}:
        if "id" in keys and "annotator" in keys:
            found.update(keys[keys.index("id") + 1 : keys.index("annotator")])
    return found - _NOT_ANSWERS


def _rows(
    tasks: Callable[[], Iterable[_Task]], target: Target, controls: set[str] | None = None
) -> Iterator[LabelRow]:
    column = _answer_column(tasks, target, controls)
    for place, task in tasks():
        choices = _choices(task.get(column)) if _is_annotated(task) else []
        yield row_of_choices(place, task_file_name(task), choices)


def _answer_column(
    tasks: Callable[[], Iterable[_Task]], target: Target, controls: set[str] | None
) -> str:
    @lru_cache(maxsize=2**16)
    def is_name(text: str) -> bool:
        return text == NONE_OF_THESE or is_class_name(text, target.classes)

    columns: set[str] = set()
    filled: set[str] = set()
    with_classes: set[str] = set()
    data: set[str] = set()  # They name an image, or have a value where nobody answered.
    for _, task in tasks():
        columns |= task.keys() - _NOT_ANSWERS
        for column in task.keys() - _NOT_ANSWERS:
            if (choices := _choices(task[column])) and IMAGE_ENDING.search(choices[0]):
                data.add(column)
            elif choices:
                (filled if _is_annotated(task) else data).add(column)
                if any(map(is_name, choices)):
                    with_classes.add(column)
    # A control that is named like a column of the data overwrites it.
    possible = controls or (columns - data) or columns
    found = possible & with_classes
    if _USUAL_CONTROL in possible:
        if _USUAL_CONTROL in found or _USUAL_CONTROL not in filled:
            return _USUAL_CONTROL
        if not controls:  # Its answers may be spelt otherwise, beside old labels that match.
            found.add(_USUAL_CONTROL)
    first, *others = sorted(found or possible & filled) or [_USUAL_CONTROL]
    for other in others:
        if any(_choices(task.get(first)) != _choices(task.get(other)) for _, task in tasks()):
            raise InputError(
                f"The columns {first!r} and {other!r} could each hold Label Studio's answers. "
                "Export the project as JSON, or remove the column that does not."
            )
    return first


def _is_annotated(task: dict[str, Any]) -> bool:
    return any(cell_text(task.get(mark)) for mark in _MARKS)


def _choices(value: Any) -> list[str]:
    """Several are an object, which CSV holds as JSON. Regions give none."""
    if isinstance(value, str) and value.startswith(('{"', "[{", '["')):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, dict):
        value = value["choices"] if value.keys() == {"choices"} else None
    values = value if isinstance(value, list) else [value]
    texts = (cell_text(each) for each in values if not isinstance(each, dict) and each == each)
    return [text for text in texts if text.strip()]
