"""Refuses a label file with too many rows, by counts that cost far less than reading the rows."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from prioritization.archives.limits import Limits, check_label_rows
from prioritization.archives.members import Member
from prioritization.archives.tables import text_records

ROWS_BEFORE_HEADER = 50
_MOST_LINES_PER_ROW = 4  # on average, with blank lines and line breaks in cells
_JSON_MARKS_AT_ONCE = 2**20
_NOT_JSON_MARKS = bytes(set(range(256)) - set(b'"[]{},'))
_DEPTH_STEPS = np.zeros(256, np.int8)
_DEPTH_STEPS[list(b"[{")], _DEPTH_STEPS[list(b"]}")] = 1, -1


def check_table(text: str, separator: str, first_row: int, limits: Limits) -> None:
    lines = max(text.count("\n"), text.count("\r"))
    check_label_rows(lines // _MOST_LINES_PER_ROW - ROWS_BEFORE_HEADER, limits)
    if lines >= limits.max_files:
        records = text_records(text, separator, strict=False)
        rows = (True for number, _ in records if number >= first_row)
        check_label_rows(sum(islice(rows, limits.max_files + 1)), limits)


def check_workbook(members: Iterable[Member], limits: Limits) -> None:
    for member in members:
        if member.name.startswith("xl/worksheets/") and not member.problem:
            check_label_rows(member.read().count(b"</row>") - ROWS_BEFORE_HEADER, limits)


def check_xml(text: str, limits: Limits) -> None:
    check_label_rows(text.count("<image "), limits)


def check_json(text: str, limits: Limits) -> None:
    """Rows are the values of JSON Lines, or the items of a list or object at one of two depths."""
    if text.count(",") + text.count("{") < limits.max_files:
        return
    unescaped = text.encode().replace(b"\\\\", b"").replace(b'\\"', b"")
    all_marks = np.frombuffer(unescaped.translate(None, _NOT_JSON_MARKS), np.uint8)
    quotes = depth = values = 0
    items = {1: 0, 2: 0}  # so far, of the list or object that is open at this depth
    for start in range(0, len(all_marks), _JSON_MARKS_AT_ONCE):
        marks = all_marks[start : start + _JSON_MARKS_AT_ONCE]
        quotes_before = quotes + np.cumsum(marks == ord('"'))
        marks = marks[quotes_before % 2 == 0]  # outside strings
        steps = _DEPTH_STEPS[marks]
        depths, opens = depth + np.cumsum(steps), steps == 1
        quotes, depth = int(quotes_before[-1]), depth + int(steps.sum())
        values += int((opens & (depths == 1)).sum())
        for level, so_far in items.items():
            is_first = opens[(depths == level) & (opens | (marks == ord(",")))]
            lengths = np.diff(np.flatnonzero(is_first), prepend=-so_far, append=len(is_first))
            items[level] = int(lengths[-1])
            check_label_rows(max(values, int(lengths.max())), limits)
