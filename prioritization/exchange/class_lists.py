"""Read a list of classes from text, a table or JSON."""

import io
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from prioritization.archives.limits import DEFAULT_LIMITS
from prioritization.archives.sources import file_source
from prioritization.archives.tables import (
    SEPARATORS,
    cell_text,
    heading_columns,
    is_workbook,
    sheet_records,
    text_records,
)
from prioritization.archives.text import decode_text, is_json, json_values
from prioritization.classnames import distinct_names, whole_number
from prioritization.errors import InputError
from prioritization.exchange.spreadsheet import from_text

_NAME_HEADINGS = (
    {"name", "names", "classname", "classnames", "labelname", "displayname"},
    {"class", "classes", "label", "labels", "category", "categories"},
)
_INDEX_HEADINGS = ({"index", "classindex", "labelindex", "idx"}, {"id", "classid", "labelid"})
_JSON_KEYS = (
    "id2label",
    "classes",
    "class_names",
    "label_names",
    "names",
    "labels",
    "categories",
    "label2id",
)
_MODEL_KEYS = ("id2label", "label_names")
_NUMBERED_LINE = re.compile(r"(\d+)(?:\s*[,;:]\s*|\.?\s+)(.+)")
_NAME_AND_INDEX = re.compile(r"(.+?)\s*[:=]\s+(\d+)")
_NOT_A_NAME = re.compile(r"```|# |// |\{|\['")
_ROWS_BEFORE_HEADER = 10
_ONE_A_LINE = "Write one class a line, or give the columns the headings index and name."


def read_classes(data: bytes) -> list[str]:
    """Class names in the order of their indices. Raises InputError where that needs a guess."""
    with file_source(io.BytesIO(data), "classes", DEFAULT_LIMITS) as source:
        if is_workbook(source.members):
            names = _from_sheets([rows for rows in sheet_records(source.members).values() if rows])
        elif is_json(text := decode_text(data)):
            values = [value for _, value in json_values(text)]
            names = _from_json(values[0] if len(values) == 1 else values)
        else:
            names = _from_text(text)
    names = [unicodedata.normalize("NFC", name.strip()) for name in names]
    if not names:
        raise InputError(f"The file lists no classes. {_ONE_A_LINE}")
    if "" in names:
        raise InputError(f"The class with index {names.index('')} has no name. Give it one.")
    return names


def _from_sheets(sheets: list[list[tuple[int, list[str]]]]) -> list[str]:
    if len(sheets) != 1:
        raise InputError(f"The workbook has {len(sheets)} filled sheets. Save one to a file.")
    rows = [cells for _, cells in sheets[0]]
    if names := _from_table(rows):
        return names
    if any(len(cells) > 1 for cells in rows):
        raise InputError(f"It is not clear which column names the classes. {_ONE_A_LINE}")
    return _from_lines([cells[0] for cells in rows])


def _from_text(text: str) -> list[str]:
    tables = [[cells for _, cells in text_records(text, sep, strict=False)] for sep in SEPARATORS]
    for separator, rows in zip(SEPARATORS, tables, strict=True):
        if names := _from_table(rows):
            list(text_records(text, separator, strict=True))  # Refuses an unclosed quotation mark.
            return names
    for rows in tables:
        if len(rows) == 1 and len(rows[0]) > 1:
            is_header = heading_columns(rows[0], _NAME_HEADINGS) and heading_columns(
                rows[0], _INDEX_HEADINGS
            )
            return [] if is_header else _from_lines(rows[0])
        if rows and len({len(cells) for cells in rows}) == 1 < len(rows[0]):
            raise InputError(f"It is not clear which column names the classes. {_ONE_A_LINE}")
    # ImageNet's names hold commas, so a line is only split where that leaves one cell.
    lines = [line.strip() for line in text.splitlines() if line.strip(SEPARATORS + ' "')]
    if open_quote := next((line for line in lines if line[0] == '"' and line.count('"') % 2), None):
        raise InputError(
            f"The line {open_quote!r} does not close its quotation mark. {_ONE_A_LINE}"
        )
    return _from_lines([_only_cell(line) for line in lines if not line.startswith("sep=")])


def _only_cell(line: str) -> str:
    cells = [cells for _, cells in text_records(line.rstrip(SEPARATORS), ",", strict=False)]
    return cells[0][0] if cells and len(cells[0]) == 1 else line


def _from_lines(lines: list[str]) -> list[str]:
    # One line too many would shift the index of every later class.
    if odd := next(filter(_NOT_A_NAME.match, lines), None):
        raise InputError(f"{odd[:80]!r} does not look like a class. Remove it, or use a JSON list.")
    if lines and heading_columns(lines[:1], _NAME_HEADINGS):
        lines = lines[1:]
    elif lines[:1] == ["0"] and not any(map(str.isdecimal, lines[1:])):  # pandas heads it so.
        raise InputError("'0' could be a heading or a class. Make the first line: name")
    elif headed := heading_columns(lines[:_ROWS_BEFORE_HEADER], _NAME_HEADINGS + _INDEX_HEADINGS):
        raise InputError(
            f"{lines[headed[0]]!r} could be a heading or a class. Make the first line: name"
        )
    pairs = [match for line in lines if (match := _NAME_AND_INDEX.fullmatch(line))]
    if lines and len(pairs) == len(lines):
        return _in_order([(match[2], match[1]) for match in pairs])
    numbered = [match for line in lines if (match := _NUMBERED_LINE.fullmatch(line))]
    indices = sorted(int(match[1][:9]) for match in numbered)
    if lines and indices in (list(range(len(lines))), list(range(1, len(lines) + 1))):
        return _in_order([(match[1], match[2]) for match in numbered])
    return [from_text(line) for line in lines]


def _from_table(rows: list[list[str]]) -> list[str]:
    """Empty unless there are several columns, and it is clear which holds the names."""
    for at, header in enumerate(rows[:_ROWS_BEFORE_HEADER]):
        names = heading_columns(header, _NAME_HEADINGS)
        if len(header) > 1 and len(names) == 1 and rows[at + 1 :]:
            body = [cells + [""] * (len(header) - len(cells)) for cells in rows[at + 1 :]]
            body = [cells for cells in body if cells != header]
            if long := next((cells for cells in body if len(cells) > len(header)), None):
                raise InputError(
                    f"The row with {long[names[0]]!r} has too many cells. "
                    "Quote text that holds the separator."
                )
            numbers = heading_columns(header, _INDEX_HEADINGS) + list(range(len(header)))
            index = next(
                (
                    column
                    for column in numbers
                    if column != names[0] and _is_index(header, body, column)
                ),
                None,
            )
            if index is None:
                return [from_text(cells[names[0]]) for cells in body]
            return _in_order([(cells[index], from_text(cells[names[0]])) for cells in body])
    pairs = [cells for cells in rows if len(cells) == 2]
    for index in (0, 1):
        numbered = [cells for cells in pairs if whole_number(cells[index]) is not None]
        # One other row may be a title or an unknown header; it must come first.
        if len(numbered) > 1 and numbered in (rows, rows[1:]):
            return _in_order([(cells[index], from_text(cells[1 - index])) for cells in numbered])
    return []


def _is_index(header: list[str], body: list[list[str]], column: int) -> bool:
    """By its heading and first cell, or by holding each index once."""
    numbers = [whole_number(cells[column]) for cells in body]
    if column in heading_columns(header, _INDEX_HEADINGS):
        return any(number is not None for number in numbers)
    return set(numbers) == set(range(len(body)))


def _from_json(value: Any) -> list[str]:
    if isinstance(value, dict):
        for key in _JSON_KEYS:
            if isinstance(value.get(key), (list, dict)):
                names = _from_json(value[key])
                # As the model of that config names its outputs.
                return distinct_names(names) if key in _MODEL_KEYS else names
        if all(isinstance(index, (int, float)) for index in value.values()):
            return _in_order([(cell_text(index), name) for name, index in value.items()])
        if all(whole_number(index) is not None for index in value):
            return _in_order([(index, _json_name(name)) for index, name in value.items()])
        if all(whole_number(cell_text(index)) is not None for index in value.values()):
            return _in_order([(index, name) for name, index in value.items()])
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        keys = list(dict.fromkeys(key for item in value for key in item))
        rows = [keys, *([cell_text(item.get(key)) for key in keys] for item in value)]
        if names := _from_table([[*cells, ""] for cells in rows]):
            return names
    elif isinstance(value, list):
        return [_json_name(item) for item in value]
    raise InputError(
        "The JSON holds no class list. Use a list of names, a map between indices and names, "
        "or a config with id2label."
    )


def _json_name(value: Any) -> str:
    if isinstance(value, list) and len(value) == 2 and re.fullmatch(r"n\d{8}", str(value[0])):
        value = value[1]  # Keras pairs each ImageNet name with its WordNet id.
    if isinstance(value, (list, dict)):
        raise InputError(f"{str(value)[:80]} is not a class name. Write each name as text.")
    return cell_text(value)


def _in_order(pairs: Sequence[tuple[str, str]]) -> list[str]:
    names = {whole_number(index): name for index, name in pairs}
    if missing := [index for index in range(len(pairs)) if index not in names]:
        raise InputError(
            f"There are {len(pairs)} classes and none has index {missing[0]}. "
            "Number them from 0, without gaps or repeats, as the model does."
        )
    return [names[index] for index in range(len(pairs))]
