"""Restores a backup into an empty install. The rows come last, and in one transaction."""

import contextlib
from datetime import datetime
from pathlib import Path

from django.core.files.base import ContentFile, File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import DataError, IntegrityError, connection, transaction
from django.db.models import F
from django.utils import timezone

from labelapp.base import files
from labelapp.core.jobs.models import Step, Worker
from labelapp.core.jobs.presence import LOST_AFTER
from labelapp.ops.backups import rows
from labelapp.ops.backups.folder import Backup, Manifest, file_member, table_member
from labelapp.ops.backups.schema import Schema, applied_migrations
from prioritization.errors import InputError

# In storage while files are copied, so that a restore that was killed can be run again.
_MARKER = "unfinished-restore"
_MOST_ITEMS_A_SECOND = 10_000


def restore(source: Path) -> Manifest:
    backup = Backup(source)
    schema = Schema(backup.manifest.migrations, "The backup")
    _refuse_a_used_database()
    _refuse_a_used_storage(backup)
    backup.verify()
    _check_tables(backup, schema)

    _refuse_a_used_database()  # again, since verifying may have taken hours
    if set(applied_migrations()) - set(schema.migrations):
        Schema.of_install().drop()
    schema.create()
    try:
        _copy_files(backup)
        _load_rows(backup, schema)
    except BaseException:
        with contextlib.suppress(Exception):
            if not _is_used():  # A commit may have gone through, though its answer did not.
                _remove_files(backup)
        raise
    default_storage.delete(_MARKER)
    _migrate(schema)
    held = Step.objects.exclude(owner=None)  # by workers of the other install
    held.update(owner=None, available_at=timezone.now(), attempts=F("attempts") - 1)
    return backup.manifest


def _is_used() -> bool:
    """A first start leaves tables and an invitation, which do not count."""
    with connection.cursor() as cursor:
        for table in {"accounts_user", "projects_project"} & _table_names():
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
            if cursor.fetchone():
                return True
    return False


def _table_names() -> set[str]:
    return set(connection.introspection.table_names())


def _refuse_a_used_database() -> None:
    if _is_used():
        raise InputError(
            "This install is not empty: its database has accounts or projects. Restore with a new "
            "data folder and, on PostgreSQL, a new database."
        )
    live = Worker.objects.filter(seen_at__gt=timezone.now() - LOST_AFTER)
    if Worker._meta.db_table in _table_names() and live.exists():
        raise InputError(
            f"A worker of this install ran in the last {LOST_AFTER.seconds} seconds. Stop the "
            "install, then restore."
        )


def _refuse_a_used_storage(backup: Backup) -> None:
    """Two installs on one storage would delete each other's files."""
    is_resumed = False
    with contextlib.suppress(FileNotFoundError):
        is_resumed = files.read(_MARKER) == backup.identity.encode()
    expected = set(backup.files) if is_resumed else set()
    for file in files.listing():
        if file.name not in expected and not file.name.startswith("probes/"):
            raise InputError(
                f"This install is not empty: its storage holds {file.name}. Restore with a new "
                "data folder or, on S3, a new bucket or prefix."
            )


def _check_tables(backup: Backup, schema: Schema) -> None:
    for name, table in backup.manifest.tables.items():
        model = schema.tables.get(name)
        if model is None or sorted(table.columns) != sorted(rows.columns_of(model)):
            raise backup.damaged(f"its table {name} is not as its migrations make it")


def _copy_files(backup: Backup) -> None:
    _put(_MARKER, ContentFile(backup.identity.encode()))
    for name in backup.files:
        with (backup.root / file_member(name)).open("rb") as file:
            _put(name, File(file))


def _put(name: str, content: File) -> None:
    default_storage.delete(name)  # or the new one would be given another name
    default_storage.save(name, content)


def _remove_files(backup: Backup) -> None:
    for name in (*backup.files, _MARKER):
        default_storage.delete(name)


def _load_rows(backup: Backup, schema: Schema) -> None:
    # Checked once at the end: SQLite would scan a table for each row that its rows point to.
    with connection.constraint_checks_disabled(), transaction.atomic():
        tables = [connection.ops.quote_name(name) for name in schema.tables]
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql":  # or rows made after the check would be deleted
                cursor.execute(f"LOCK TABLE {', '.join(tables)} IN EXCLUSIVE MODE")
            _refuse_a_used_database()
            for name in tables:
                cursor.execute(f"DELETE FROM {name}")
        name = ""
        try:
            for name, table in backup.tables.items():
                with (backup.root / table_member(name)).open("rb") as lines:
                    rows.load(schema.tables[name], table.columns, lines)
            name = "the backup"
            connection.check_constraints()
        except (DataError, IntegrityError) as error:
            raise InputError(
                f"The database refuses a row of {name}, so nothing was restored: {error}"
            ) from error
        for name, table in backup.manifest.tables.items():
            skipped = _items_since(backup.manifest.taken_at) if name == "labeling_item" else 0
            rows.set_last_id(schema.tables[name], table.last_id + skipped)


def _migrate(schema: Schema) -> None:
    """SQLite forgets a table's last id when a migration makes the table anew."""
    before = {name: rows.last_id(model) for name, model in schema.tables.items()}
    call_command("migrate", interactive=False, verbosity=0)
    with transaction.atomic():
        for name, model in Schema.of_install().tables.items():
            if before.get(name, 0) > rows.last_id(model):
                rows.set_last_id(model, before[name])


def _items_since(moment: datetime) -> int:
    """More than can have been served. A desk may hold an unsent answer to one of them, which
    would label another image if its id were given again."""
    return _MOST_ITEMS_A_SECOND * (60 + int(abs(timezone.now() - moment).total_seconds()))
