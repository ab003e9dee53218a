"""Runs hand-written SQL on either database, for the path of a claim and an answer.

Django takes much longer to build a small query than a database takes to run it. Nearly all
else uses the ORM.
"""

import functools
import json
import re
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import connection

IS_POSTGRESQL = "postgresql" in settings.DATABASES["default"]["ENGINE"]
_MOST_IN_A_KEPT_PLAN = 200  # values. A larger batch seldom comes twice in the same size.


def run(statement: str, /, **values: Any) -> list[tuple[Any, ...]]:
    """`:name` stands for a value, for a list of values, or for a list of rows, as tuples.

    An empty list stands for 0, which is no row's id.
    """
    text: list[str] = []
    parameters: list[Any] = []
    for literal, name in _pieces(statement):
        text.append(literal)
        if name:
            text.append(_marks(values[name], parameters))
    database: Any = connection
    keeps_plan = IS_POSTGRESQL and len(parameters) <= _MOST_IN_A_KEPT_PLAN
    with database.prepared_cursor() if keeps_plan else database.cursor() as cursor:
        cursor.execute("".join(text), parameters)
        return cursor.fetchall() if cursor.description else []


def json_rows(columns: str, source: str) -> str:
    """A subquery that gives many rows, in no order, as one value. `rows_in` reads it."""
    if IS_POSTGRESQL:
        return f"(SELECT CAST(json_agg(json_build_array({columns})) AS text) FROM {source})"
    return f"(SELECT json_group_array(json_array({columns})) FROM {source})"


def rows_in(value: str | None) -> list[list[Any]]:
    return json.loads(value) if value else []


def for_update(table: str, *, skip_locked: bool = False) -> str:
    """The clause that locks a query's rows of this table. SQLite's one writer needs none."""
    if not IS_POSTGRESQL:
        return ""
    return f"FOR NO KEY UPDATE OF {table}" + (" SKIP LOCKED" if skip_locked else "")


@functools.lru_cache(maxsize=256)
def _pieces(statement: str) -> list[tuple[str, str]]:
    parts = [*re.split(r":(\w+)", statement), ""]
    return list(zip(parts[::2], parts[1::2], strict=True))


def _marks(value: Any, parameters: list[Any]) -> str:
    if isinstance(value, int):
        # No row has a larger id, and SQLite would refuse one.
        value = value if abs(value) < 2**63 else None
    elif isinstance(value, (list, tuple)):
        marks = ", ".join([_marks(each, parameters) for each in value]) or "0"
        return f"({marks})" if isinstance(value, tuple) else marks
    elif isinstance(value, datetime):
        value = connection.ops.adapt_datetimefield_value(value)
    parameters.append(value)
    return "%s"
