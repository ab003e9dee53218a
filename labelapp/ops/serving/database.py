"""Making the tables, when several commands may start at once."""

import contextlib
import fcntl
import time
from collections.abc import Iterator

from django.conf import settings
from django.core.management import call_command
from django.db import connection, connections
from django.db.migrations.executor import MigrationExecutor

from labelapp.core.jobs import file_broker

_TAKE_LOCK = f"SELECT pg_try_advisory_xact_lock({int.from_bytes(b'migrates')})"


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
    # In a transaction, since a pooler keeps no session, and on a connection of its own, since
    # migrations commit as they go.
    with contextlib.closing(connections.create_connection("default")) as holder:
        holder.set_autocommit(False)
        with holder.cursor() as cursor:
            # Asked for again and again, since a wait for it would run into the timeout on locks.
            while not cursor.execute(_TAKE_LOCK).fetchone()[0]:
                holder.rollback()
                time.sleep(0.2)
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield
        holder.rollback()
