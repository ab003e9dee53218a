"""Queries that are built once, for the path of a claim and an answer.

Django takes much longer to build a small query than a database takes to run it. A decorated
function is called once, with a placeholder for each argument, so it must not branch on them or read
the clock. Arguments are numbers, text, times, or collections for `__in`. With an empty collection
nothing matches, and no query is sent.
"""

import functools
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from operator import itemgetter
from typing import Any, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import BigIntegerField, Expression, Model, QuerySet, sql
from django.db.models.base import ModelState
from django.db.models.query import (
    FlatValuesListIterable,
    ModelIterable,
)

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")
Stored = TypeVar("Stored", bound=Model)


class _Placeholder(Expression):
    def __init__(self, position: int) -> None:
        super().__init__(BigIntegerField())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


class _Statement:
    def __init__(self, query: sql.Query) -> None:
        self.compiler: Any = query.get_compiler(DEFAULT_DB_ALIAS)
        text, self._parameters = self.compiler.as_sql()
        self._start, *self._pieces = text.split("%s")

    def run(self, arguments: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        text, values = self._start, []
        for parameter, piece in zip(self._parameters, self._pieces, strict=True):
            given = [parameter]
            if isinstance(parameter, _Placeholder):
                given = _values_of(arguments[parameter.position])
            if not given:
                return []
            text += _slots(len(given)) + piece
            values += given
        with connection.cursor() as cursor:
            cursor.execute(text, values)
            return cursor.fetchall() if text.startswith("SELECT") else []


def _slots(count: int) -> str:
    return ", ".join(["%s"] * count)


def _values_of(argument: Any) -> list[Any]:
    if isinstance(argument, int):
        return [argument if abs(argument) < 2**63 else None]  # no row has so large an id
    if isinstance(argument, datetime):
        return [connection.ops.adapt_datetimefield_value(argument)]
    is_many = isinstance(argument, Collection) and not isinstance(argument, str)
    return list(argument) if is_many else [argument]


def _once(build: Callable[..., Any], compiled: Callable[[Any], Any]) -> Callable[..., Any]:
    @functools.cache
    def runner(count: int) -> Any:
        return compiled(build(*map(_Placeholder, range(count))))

    @functools.wraps(build)
    def run(*arguments: Any) -> Any:
        return runner(len(arguments))(arguments)

    return run


def select(build: Callable[Arguments, QuerySet[Any, Row]]) -> Callable[Arguments, list[Row]]:
    """Of models, with `select_related` but no annotations, or of `values_list`."""
    return _once(build, _reader)


def first(build: Callable[Arguments, QuerySet[Any, Row]]) -> Callable[Arguments, Row | None]:
    """Unlike `QuerySet.first`, it adds no order."""

    def compiled(rows: QuerySet[Any]) -> Any:
        read = _reader(rows[:1])
        return lambda arguments: next(iter(read(arguments)), None)

    return _once(build, compiled)


def update(
    build: Callable[Arguments, tuple[QuerySet[Any], Mapping[str, Any]]],
) -> Callable[Arguments, object]:
    """`build` gives the rows and their new values."""

    def compiled(change: tuple[QuerySet[Any], dict[str, Any]]) -> Any:
        query: Any = change[0].query.chain(sql.UpdateQuery)
        query.add_update_values(change[1])
        return _Statement(query).run

    return _once(build, compiled)


def delete(build: Callable[Arguments, QuerySet[Any]]) -> Callable[Arguments, object]:
    """Only for rows that nothing points to, since it does not cascade."""
    return _once(build, lambda rows: _Statement(rows.query.chain(sql.DeleteQuery)).run)


def insert(row: Stored) -> Stored:
    """Like `save` of a new row, without its signals."""
    database = connections[DEFAULT_DB_ALIAS]
    text, fields = _insertion(type(row))
    values = [field.get_db_prep_save(field.pre_save(row, True), database) for field in fields]
    with database.cursor() as cursor:
        cursor.execute(text, values)
        row.pk = cursor.lastrowid if database.vendor == "sqlite" else cursor.fetchone()[0]
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


@functools.cache
def _insertion(kind: Any) -> tuple[str, list[Any]]:
    quoted = connection.ops.quote_name
    fields = [field for field in kind._meta.concrete_fields if not field.primary_key]
    names = ", ".join(quoted(field.column) for field in fields)
    text = f"INSERT INTO {quoted(kind._meta.db_table)} ({names}) VALUES ({_slots(len(fields))})"
    return text if connection.vendor == "sqlite" else f"{text} RETURNING id", fields


def _reader(rows: Any) -> Callable[[tuple[Any, ...]], list[Any]]:
    statement = _Statement(rows.query)
    compiler = statement.compiler
    converters = compiler.get_converters([column[0] for column in compiler.select])
    shaped: Callable[[Any], Any] = tuple
    if rows._iterable_class is ModelIterable:
        shaped = _maker(compiler.klass_info, compiler.select)
    elif rows._iterable_class is FlatValuesListIterable:
        shaped = itemgetter(0)

    def read(arguments: tuple[Any, ...]) -> list[Any]:
        found = statement.run(arguments)
        if found and converters:
            found = compiler.apply_converters(found, converters)
        return list(map(shaped, found))

    return read


def _maker(selected: dict[str, Any], columns: list[Any]) -> Callable[[Any], Model | None]:
    """Makes a model and its related ones from a row as unpickling does: constructors are slow."""
    kind = selected["model"]
    places = {columns[place][0].target.attname: place for place in selected["select_fields"]}
    key, values = places[kind._meta.pk.attname], itemgetter(*places.values())
    related = [
        (each["local_setter"], _maker(each, columns))
        for each in selected.get("related_klass_infos", ())
    ]

    def make(row: Any) -> Model | None:
        if row[key] is None:
            return None
        made = kind.__new__(kind)
        made.__dict__.update(zip(places, values(row), strict=True), _state=ModelState())
        made._state.adding, made._state.db = False, DEFAULT_DB_ALIAS
        for attach, make_related in related:
            attach(made, make_related(row))
        return made

    return make
