"""The app's tables as some set of migrations leaves them, which need not be this release's."""

import contextlib
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import cached_property

from django.apps import apps
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from prioritization.errors import InputError

# They describe the open pages, the processes and the disks of the install that is backed up.
_NOT_CARRIED = ("accounts_sentform", "jobs_worker", "uploads_upload")


def _own_apps() -> list[str]:
    """Other apps hold sessions and failed sign-ins, and their migrations vary with libraries."""
    return [each.label for each in apps.get_app_configs() if each.name.startswith("labelapp.")]


def applied_migrations() -> list[str]:
    own = _own_apps()
    applied = MigrationRecorder(connection).applied_migrations()
    return sorted(f"{app}.{name}" for app, name in applied if app in own)


def created_at() -> datetime:
    return MigrationRecorder(connection).migration_qs.earliest("applied").applied


class Schema:
    def __init__(self, migrations: Collection[str], of: str) -> None:
        self.migrations = sorted(migrations)
        self._loader = MigrationLoader(None)
        self._nodes = [(each.partition(".")[0], each.partition(".")[2]) for each in self.migrations]
        if unknown := [node for node in self._nodes if node not in self._loader.graph.nodes]:
            raise InputError(
                f"{of} is from a later release: this one lacks the migration "
                f"{'.'.join(unknown[0])}. Upgrade first."
            )

    @classmethod
    def of_install(cls) -> "Schema":
        if not (migrations := applied_migrations()):
            raise InputError(
                "The database has no tables. Check --data-dir, LABELAPP_DATA_DIR and DATABASE_URL."
            )
        return cls(migrations, "The database")

    @cached_property
    def _models(self) -> list[type[Model]]:
        state, own = self._loader.project_state(self._nodes), _own_apps()
        found = state.apps.get_models(include_auto_created=True)
        return [model for model in found if model._meta.app_label in own]

    @cached_property
    def tables(self) -> dict[str, type[Model]]:
        """Those whose rows a backup holds, by name."""
        named = {model._meta.db_table: model for model in self._models}
        return {name: named[name] for name in sorted(named) if name not in _NOT_CARRIED}

    def create(self) -> None:
        executor = MigrationExecutor(connection)
        graph, applied = executor.loader.graph, executor.loader.applied_migrations
        # Django's own plan would undo whatever comes after a target that another one needs.
        needed = {each for node in self._nodes for each in graph.forwards_plan(node)}
        plan = [(graph.nodes[node], False) for node in needed if node not in applied]
        executor.migrate(self._nodes, plan)

    def drop(self) -> None:
        with connection.schema_editor() as editor:
            for model in self._models:
                table = editor.quote_name(model._meta.db_table)
                editor.execute(editor.sql_delete_table % {"table": table})
            MigrationRecorder(connection).migration_qs.filter(app__in=_own_apps()).delete()


@contextlib.contextmanager
def snapshot() -> Iterator[None]:
    """Every query sees the database as the first did. Unlike `atomic`, it takes no write lock."""
    is_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")
