"""Bytes to text, and text to JSON."""

import json
import re
from typing import Any

from prioritization.errors import InputError

# The fewer there are to choose from, the better a short file is told. Without the second Latin
# one, iso8859-10, chardet gives a tie such as `café` to Cyrillic.
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS = [*_UNICODE, "cp1252", "iso8859-10", "cp1251", "gb18030", "cp932", "cp949"]
_NOT_TEXT = "The file is not CSV, JSON or other text. Save it as CSV in UTF-8."


def decode_text(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    try:
        text = data.decode(found["encoding"] or "utf-8")
    except UnicodeError:
        raise InputError(_NOT_TEXT) from None
    if "\0" in text:
        raise InputError(_NOT_TEXT)
    return text.lstrip("\ufeff")


def json_values(text: str) -> list[tuple[int, Any]]:
    """Each value with its line: one for a JSON document, many for JSON Lines."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_contradictions)
    values, line, previous, start = [], 1, 0, _after_space(text, 0)
    while start < len(text):
        line += text.count("\n", previous, start)
        try:
            value, end = decoder.raw_decode(text, start)
        except InputError:
            raise
        except (ValueError, RecursionError) as error:
            raise InputError(f"The file is not valid JSON ({error}). Correct it.") from error
        values.append((line, value))
        previous, start = start, _after_space(text, end)
    return values


def _after_space(text: str, position: int) -> int:
    while position < len(text) and text[position].isspace():
        position += 1
    return position


def _without_contradictions(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if found[key] != value:
                raise InputError(f"The JSON gives {key!r} two different values. Keep one.")
    return found


def is_json(text: str) -> bool:
    """A title such as `[Draft] labels` is not."""
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*([\[\]{"]|\d+\s*,))', text))
