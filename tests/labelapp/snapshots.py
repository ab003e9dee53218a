"""Builds a test's starting point through the real app once, and gives later tests a copy."""

from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from django.apps import apps
from django.db import connection, transaction
from django.utils import timezone

_snapshots = {}


@dataclass(eq=False)
class _Snapshot:
    value: object
    rows: dict[str, tuple[str, list[tuple]]]  # by table: its columns, as SQL, and its rows
    files: dict[Path, bytes]
    taken: datetime


class Once:
    """`once(function, *arguments)` leaves the rows, the files and the result that the call would.

    Its result must follow from its arguments and the test's earlier calls of `once` alone.
    The call is made for real if the test has written to the database in another way, or has
    replaced a function. Keep it for set-up: a copy logs nothing and wakes no worker.
    """

    def __init__(self, monkeypatch, settings, usual_stand_ins):
        self._monkeypatch, self._settings = monkeypatch, settings
        self._folder = Path(settings.MEDIA_ROOT)
        self._usual = usual_stand_ins
        self._latest, self._is_as_left = None, True

    def note_write(self, execute, sql, *rest):
        if sql.lstrip().startswith(("INSERT", "UPDATE", "DELETE")):
            self._is_as_left = False
        return execute(sql, *rest)

    def __call__(self, function, *arguments, **options):
        patches = [(name, v) for name, v in self._patches() if not any(v is x for x in self._usual)]
        if not self._is_as_left or any(callable(v) or isinstance(v, dict) for _, v in patches):
            return function(*arguments, **options)
        numbers = [(name, isinstance(value, int) and value) for name, value in patches]
        key = self._latest, function.__code__, repr((arguments, options, numbers))
        if key in _snapshots:
            value = self._restore(_snapshots[key])
        else:
            value = function(*arguments, **options)
            _snapshots[key] = self._take(value)
        self._latest, self._is_as_left = _snapshots[key], True
        return value

    def _patches(self):
        """Neither fixture has a public list of what it has changed."""
        attributes = [(name, getattr(of, name, None)) for of, name, _ in self._monkeypatch._setattr]
        overrides = self._settings._to_restore
        return attributes + [pair for each in overrides for pair in each.options.items()]

    def _take(self, value):
        rows = {}
        with connection.cursor() as cursor:
            for table in connection.introspection.django_table_names():
                cursor.execute(f'SELECT * FROM "{table}"')
                if found := cursor.fetchall():
                    rows[table] = ", ".join(f'"{each[0]}"' for each in cursor.description), found
        paths = filter(Path.is_file, self._folder.rglob("*"))
        files = {path.relative_to(self._folder): path.read_bytes() for path in paths}
        return _Snapshot(deepcopy(value), rows, files, timezone.now())

    def _restore(self, snapshot):
        age = timezone.now() - snapshot.taken  # or its leases would have run out
        old_rows, old_files = (self._latest.rows, self._latest.files) if self._latest else ({}, {})
        with transaction.atomic(), connection.cursor() as cursor:
            for table in old_rows:
                cursor.execute(f'DELETE FROM "{table}"')
            for table, (columns, rows) in snapshot.rows.items():
                slots = ", ".join(["%s"] * len(rows[0]))
                cursor.executemany(
                    f'INSERT INTO "{table}" ({columns}) VALUES ({slots})',
                    [[v + age if isinstance(v, datetime) else v for v in row] for row in rows],
                )
            if connection.vendor == "postgresql":
                cursor.execute(_sequences_past(snapshot.rows))
        for name in old_files.keys() - snapshot.files.keys():
            (self._folder / name).unlink()
        for name in snapshot.files.keys() - old_files.keys():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_bytes(snapshot.files[name])
        return deepcopy(snapshot.value)


def _sequences_past(tables):
    """Another test may have wound them back. SQLite moves its own on."""
    statements = []
    for model in apps.get_models(include_auto_created=True):
        if model._meta.auto_field and (table := model._meta.db_table) in tables:
            sequence = f"pg_get_serial_sequence('{table}', 'id')"
            last = f"GREATEST(MAX(id), nextval({sequence}))"
            statements.append(f'SELECT setval({sequence}, {last}) FROM "{table}"')
    return "; ".join(statements)
