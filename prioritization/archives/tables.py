"""The cells of delimited text and of xlsx sheets."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from prioritization.archives.members import Member
from prioritization.archives.number_formats import formatted
from prioritization.errors import InputError

SEPARATORS = ",\t;|"

Record = tuple[int, list[str]]  # a row's number, from 1 as a spreadsheet shows it, and its cells


def text_records(text: str, separator: str, *, strict: bool) -> Iterator[Record]:
    """Numbered rows that are not blank, without their trailing blank cells."""
    # A StringIO would take four bytes a character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    number = 0
    try:
        for number, cells in enumerate(reader, start=1):
            if (cells and cells[-1].strip()) or _trimmed(cells):
                yield number, cells
    except csv.Error as error:
        if strict:
            raise InputError(
                f"Row {number + 1} cannot be read ({error}). Check its quotation marks."
            ) from error


def is_workbook(members: Iterable[Member]) -> bool:
    return any(member.name == "xl/workbook.xml" for member in members)


def sheet_records(members: Iterable[Member]) -> dict[str, list[Record]]:
    """Each visible sheet by title, as it is shown. A formula gives its last saved value."""
    import openpyxl

    try:
        workbook = openpyxl.load_workbook(_repacked(members), read_only=True, data_only=True)
        sheets = {}
        for sheet in workbook.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # Some programs state them wrongly.
                rows = ([_shown(cell) for cell in row] for row in sheet.iter_rows())
                sheets[sheet.title] = [row for row in enumerate(rows, 1) if _trimmed(row[1])]
        return sheets
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise InputError("The workbook is damaged. Save it again, or as CSV.") from error


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    return (formatted(value, cell.number_format) if cell.has_style else None) or cell_text(value)


def cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)


def heading_columns(cells: Iterable[str], groups: Iterable[set[str]]) -> list[int]:
    """The columns headed from the first group that is used, ignoring case and punctuation."""
    headings = [re.sub(r"[\W_]", "", cell.casefold()) for cell in cells]
    for group in groups:
        if columns := [column for column, heading in enumerate(headings) if heading in group]:
            return columns
    return []


def _repacked(members: Iterable[Member]) -> io.BytesIO:
    """Only what has passed the limits on archives reaches openpyxl."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for member in members:
            if member.name.endswith((".xml", ".rels")):
                archive.writestr(member.name, member.read())
    return packed


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells
