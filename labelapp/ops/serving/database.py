"""Making the tables, when several commands may start at once."""

import contextlib
import fcntl
import time
from collections.abc import Iterator

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from labelapp.core.jobs import file_broker

_STARTS_LOCK = int.from_bytes(b"migrates")


def migrate() -> None:
    with _one_start_at_a_time():
        _migrate()
        file_broker.start_empty()


def migrate_if_new() -> None:
    """Lets a command be the first thing that is ever run on a data folder."""
    with _one_start_at_a_time():
        if not connection.introspection.table_names():
            _migrate()


def is_migrated() -> bool:
    with _one_start_at_a_time():
        executor = MigrationExecutor(connection)
        return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def _migrate() -> None:
    call_command("migrate", interactive=False, verbosity=0)


@contextlib.contextmanager
def _one_start_at_a_time() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with (settings.FILE_UPLOAD_TEMP_DIR / "start.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
        return
    # Asked for again and again, since a wait for it would run into the timeout on locks.
    while not _ask("pg_try_advisory_lock"):
        time.sleep(0.2)
    try:
        yield
    finally:
        _ask("pg_advisory_unlock")


def _ask(function: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}({_STARTS_LOCK})")
        return bool(cursor.fetchone()[0])
