"""Read a list of classes from text, a table, JSON or YAML."""

import io
import re
import unicodedata
from collections.abc import Iterator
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
from prioritization.archives.yaml_text import yaml_value
from prioritization.classnames import distinct_names, whole_number
from prioritization.errors import InputError
from prioritization.exchange.class_lines import by_index, commas_join_synonyms, in_order, runs_on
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
# A key of classes before a list or a map, nothing but a list in brackets, or a list with dashes.
_YAML = re.compile(
    rf"^ *['\"]?({'|'.join(_JSON_KEYS)})['\"]? *:"
    r"(?: +[\[{&*!]|[ \t]*(#.*)?\n(?: *(#.*)?\n)*+[-\s])"
    r"|\A\s*+(\[[^\]]*+\]|\{[^}]*+\})\s*\Z|\A(?:\s*+(?:#.*|---)\n)*+\s*+- .*\n\s*+- ",
    re.MULTILINE,
)
_NOT_A_NAME = re.compile(r"```|# |// |\{|\['")
_ROWS_BEFORE_HEADER = 10
_ONE_A_LINE = "Write one class a line, or give the columns the headings index and name."


def read_classes(data: bytes) -> list[str]:
    """Class names in the order of their indices. Raises InputError where that needs a guess."""
    with file_source(io.BytesIO(data), "classes", DEFAULT_LIMITS) as source:
        if is_workbook(source.members):
            names = _from_sheets([rows for rows in sheet_records(source.members).values() if rows])
        elif (listed := document_classes(text := decode_text(data))) is not None:
            names = listed
        else:
            names = _from_text(text)
    names = [unicodedata.normalize("NFC", name.strip()) for name in names]
    if not names:
        raise InputError(f"The file lists no classes. {_ONE_A_LINE}")
    if "" in names:
        raise InputError(f"The class with index {names.index('')} has no name. Give it one.")
    return names


def document_classes(text: str) -> list[str] | None:
    """Those of JSON or YAML. None for other text."""
    if is_json(text):
        values = [value for _, value in json_values(text)]
        return _from_json(values[0] if len(values) == 1 else values)
    if _YAML.search(text := re.sub(r"\r\n?", "\n", text)):
        return _from_json(yaml_value(text))
    return None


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
    lines = [line.strip() for line in text.splitlines() if line.strip(SEPARATORS + ' "')]
    # A spreadsheet also ends rows in commas, but all of them, and puts no spaces after them.
    if runs_on(lines) and (", " in text or not lines[-1].endswith(",")):
        list(text_records(text, ",", strict=True))
        return _from_lines([cell for cells in tables[0] for cell in cells if cell.strip()])
    for rows in tables[1:] if len(lines) > 1 and commas_join_synonyms(lines) else tables:
        if len(rows) == 1 and len(rows[0]) > 1:
            return [] if _is_header(rows[0]) else _from_lines(rows[0])
        if rows and len({len(cells) for cells in rows}) == 1 < len(rows[0]):
            raise InputError(f"It is not clear which column names the classes. {_ONE_A_LINE}")
    # Names may hold commas, so a line is only split where that leaves one cell.
    if open_quote := next((line for line in lines if line[0] == '"' and line.count('"') % 2), None):
        raise InputError(
            f"The line {open_quote!r} does not close its quotation mark. {_ONE_A_LINE}"
        )
    return _from_lines([_only_cell(line) for line in lines if not line.startswith("sep=")])


def _is_header(cells: list[str]) -> bool:
    return bool(heading_columns(cells, _NAME_HEADINGS) and heading_columns(cells, _INDEX_HEADINGS))


def _only_cell(line: str) -> str:
    cells = [cells for _, cells in text_records(line.rstrip(SEPARATORS), ",", strict=False)]
    return cells[0][0] if cells and len(cells[0]) == 1 else line.rstrip(SEPARATORS)


def _from_lines(lines: list[str]) -> list[str]:
    # One line too many would shift the index of every later class.
    if odd := next(filter(_NOT_A_NAME.match, lines), None):
        raise InputError(f"{odd[:80]!r} does not look like a class. Remove it, or use a JSON list.")
    if lines and _is_header(lines[0].split()) and (names := by_index(lines[1:])):
        return names
    if lines and heading_columns(lines[:1], _NAME_HEADINGS):
        lines = lines[1:]
    elif lines[:1] == ["0"] and not any(map(str.isdecimal, lines[1:])):  # pandas heads it so.
        raise InputError("'0' could be a heading or a class. Make the first line: name")
    elif headed := heading_columns(lines[:_ROWS_BEFORE_HEADER], _NAME_HEADINGS + _INDEX_HEADINGS):
        raise InputError(
            f"{lines[headed[0]]!r} could be a heading or a class. Make the first line: name"
        )
    if names := by_index(lines):
        return names
    if len(lines) > 3 and _count_from_zero(lines[1:]):
        raise InputError(
            f"{lines[0][:80]!r} has no index, as the other lines do. Remove or number it."
        )
    return [from_text(line) for line in lines]


def _count_from_zero(lines: list[str]) -> bool:
    try:
        return by_index(lines) is not None
    except InputError:
        return False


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
            return in_order([(cells[index], from_text(cells[names[0]])) for cells in body])
    pairs = [cells for cells in rows if len(cells) == 2]
    for index in (0, 1):
        numbered = [cells for cells in pairs if whole_number(cells[index]) is not None]
        # One other row may be a title or an unknown header; it must come first.
        if len(numbered) > 1 and numbered in (rows, rows[1:]):
            return in_order([(cells[index], from_text(cells[1 - index])) for cells in numbered])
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
            return in_order([(cell_text(index), name) for name, index in value.items()])
        if all(whole_number(index) is not None for index in value):
            return in_order([(index, _json_name(name)) for index, name in value.items()])
        if all(whole_number(cell_text(index)) is not None for index in value.values()):
            return in_order([(index, name) for name, index in value.items()])
        if len(found := {tuple(_from_json(each)) for each in _nested_lists(value)}) == 1:
            return list(found.pop())
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        keys = list(dict.fromkeys(key for item in value for key in item))
        rows = [keys, *([cell_text(item.get(key)) for key in keys] for item in value)]
        if names := _from_table([[*cells, ""] for cells in rows]):
            return names
    elif isinstance(value, list):
        return [_json_name(item) for item in value]
    raise InputError(
        "The file holds no class list, or several. Use a list of names, a map between indices and "
        "names, or a config with names or id2label."
    )


def _nested_lists(config: dict[str, Any], depth: int = 4) -> Iterator[dict[str, Any]]:
    """The sections of a config that list classes, such as its `data`."""
    for section in config.values() if depth else ():
        if isinstance(section, dict):
            if any(isinstance(section.get(key), (list, dict)) for key in _JSON_KEYS):
                yield section
            else:
                yield from _nested_lists(section, depth - 1)


def _json_name(value: Any) -> str:
    if isinstance(value, list) and len(value) == 2 and re.fullmatch(r"n\d{8}", str(value[0])):
        value = value[1]  # Keras pairs each ImageNet name with its WordNet id.
    if isinstance(value, (list, dict)):
        raise InputError(f"{str(value)[:80]} is not a class name. Write each name as text.")
    return cell_text(value)
