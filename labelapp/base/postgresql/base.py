"""Writers take turns, as on SQLite, and readers wait for nobody.

So a transaction may read and then write without a race, rows may be locked in any order without a
deadlock, and ids rise in the order of their commits, which rankers and audits count on.
"""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.backends.postgresql import base

_WRITERS_LOCK = int.from_bytes(b"labelapp")


class DatabaseWrapper(base.DatabaseWrapper):
    # Services limit what people type. What the app composes from it must not fail on its length.
    data_types = {**base.DatabaseWrapper.data_types, "CharField": "varchar"}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.execute_wrappers.append(self._write_in_a_transaction)

    def set_autocommit(self, autocommit: bool, *arguments: Any, **options: Any) -> None:
        """Django turns it off to begin a transaction."""
        super().set_autocommit(autocommit, *arguments, **options)
        if not autocommit:
            try:
                with self.wrap_database_errors:
                    self.connection.execute(f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})")
            except BaseException:
                self.close()  # no atomic block has been entered that would roll back
                raise

    def _write_in_a_transaction(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        if self.in_atomic_block or not sql.startswith(("INSERT", "UPDATE", "DELETE")):
            return execute(sql, *rest)
        with transaction.atomic(self.alias):
            return execute(sql, *rest)
