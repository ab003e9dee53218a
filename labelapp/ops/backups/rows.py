"""A table's rows as lines of JSON, which read the same from either database.

Django's dumpdata would round times to milliseconds, and its loaddata saves one row at a time.
"""

import base64
import json
from collections.abc import Iterable, Iterator
from typing import Any

from django.db import connection, connections, models
from django.db.models.functions import Cast

_AS_THEY_ARE = (
    *(models.IntegerField, models.FloatField, models.BooleanField),
    *(models.CharField, models.TextField, models.JSONField),
)


def columns_of(model: type[models.Model]) -> list[str]:
    return [str(field.column) for field in model._meta.concrete_fields]


def dump(model: type[models.Model]) -> Iterator[list[bytes]]:
    """Batches of lines. A JSON column is given as its text, so its `null` is not SQL's NULL."""
    fields = model._meta.concrete_fields
    selected = [
        Cast(each.attname, models.TextField())
        if isinstance(each, models.JSONField)
        else each.attname
        for each in fields
    ]
    may_be_large = any(isinstance(each, models.JSONField | models.BinaryField) for each in fields)
    size, key = 20 if may_be_large else 5000, fields.index(model._meta.pk)
    encode = json.JSONEncoder(separators=(",", ":"), default=_as_text).encode
    rest = rows = model._base_manager.order_by("pk").values_list(*selected)
    while batch := list(rest[:size]):
        yield [f"{encode(row)}\n".encode() for row in batch]
        rest = rows.filter(pk__gt=batch[-1][key])


def _as_text(value: object) -> str:
    """In the forms that a field's `to_python` reads."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def load(model: type[models.Model], columns: list[str], lines: Iterable[bytes]) -> None:
    quote = connection.ops.quote_name
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    rows = _decoded(model, columns, lines)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            places = ", ".join("?" * len(columns))
            connection.connection.executemany(f"INSERT INTO {target} VALUES ({places})", rows)
            return
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        cursor.execute(f"ANALYZE {quote(model._meta.db_table)}")


def _decoded(
    model: type[models.Model], columns: list[str], lines: Iterable[bytes]
) -> Iterator[list[Any]]:
    by_column: dict[Any, Any] = {each.column: each for each in model._meta.concrete_fields}
    fields = [getattr(by_column[each], "target_field", by_column[each]) for each in columns]
    converted = [(at, each) for at, each in enumerate(fields) if not _is_plain(each)]
    database = connections["default"]  # `connection` would look it up again for each value
    for line in lines:
        row = json.loads(line)
        for at, field in converted:
            row[at] = field.get_db_prep_save(field.to_python(row[at]), database)
        yield row


def _is_plain(field: Any) -> bool:
    return _is_plain(field.target_field) if field.is_relation else isinstance(field, _AS_THEY_ARE)


def last_id(model: type[models.Model]) -> int:
    """The highest ever given, even if its row is deleted. 0 where the table gives none."""
    if not model._meta.auto_field:
        return 0
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT MAX(seq) FROM sqlite_sequence WHERE name = %s", [table])
        else:
            cursor.execute(
                "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s)::regclass)",
                [table, model._meta.auto_field.column],
            )
        return cursor.fetchone()[0] or 0


def set_last_id(model: type[models.Model], value: int) -> None:
    if not (model._meta.auto_field and value):
        return
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, value])
        else:
            cursor.execute(
                "SELECT setval(pg_get_serial_sequence(%s, %s), %s)",
                [table, model._meta.auto_field.column, value],
            )
