"""A list of classes as a person types or pastes it into a field."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress

from prioritization.errors import InputError
from prioritization.exchange.class_lines import by_index, commas_join_synonyms, runs_on
from prioritization.exchange.class_lists import document_classes

_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_ONE_LINE_SEPARATORS = ",;\t\uff0c\u3001"  # The last two are Chinese and Japanese commas.
_QUOTE_THEM = "If that is wrong, put each name in quotation marks, on a line of its own."


def typed_classes(text: str) -> list[str]:
    """No line is a heading, and a name in quotation marks is taken as it stands."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if all(map(_QUOTED.fullmatch, lines)):
        return list(map(_unquoted, lines))
    try:
        if (names := document_classes(text)) is not None:
            return names
        if len(lines) == 1:
            return _cells(lines, next((x for x in _ONE_LINE_SEPARATORS if x in lines[0]), ","))
        if names := by_index([line.rstrip(",") for line in lines]):
            return list(map(_unquoted, names))
    except InputError as error:
        raise InputError(f"{error} {_QUOTE_THEM}") from error
    if runs_on(lines):
        return _cells(lines, ",")
    unclear = next((line for line in lines if "," in line and not _QUOTED.fullmatch(line)), None)
    if unclear and not commas_join_synonyms(lines):
        raise InputError(
            f"{unclear[:80]!r} could be one class or several. For several, end the line with a "
            "comma. For one, put it in quotation marks."
        )
    return [_unquoted(line.rstrip(",")) for line in lines]


def as_typed(names: Sequence[str]) -> str:
    """Text that `typed_classes` reads as these names, with quotation marks only if it needs any."""
    plain = "\n".join(names)
    with suppress(InputError):
        if typed_classes(plain) == list(names):
            return plain
    return "\n".join('"' + name.replace('"', '""') + '"' for name in names)


def _unquoted(text: str) -> str:
    return text[1:-1].replace('""', '"') if _QUOTED.fullmatch(text) else text


def _cells(lines: list[str], separator: str) -> list[str]:
    rows = (csv.reader([line], delimiter=separator, skipinitialspace=True) for line in lines)
    try:
        return [cell.strip() for row in rows for cell in next(row) if cell.strip()]
    except csv.Error as error:
        raise InputError("A class name is too long. Separate the names with commas.") from error
