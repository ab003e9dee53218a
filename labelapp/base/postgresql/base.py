"""Django's backend, made to work the same directly and behind a pooler in transaction mode.

There, each transaction may run in another session of the server, so nothing may outlast one.
"""

from typing import Any

import psycopg
from django.db.backends.postgresql import base

from labelapp.base.postgresql.cursors import SpooledCursor

# A pooler makes up the process id that it tells its client. What the URL's `options` set is kept.
_SET_IF_DIRECT = """
    SELECT set_config(name, wanted.value, false)
    FROM unnest(%s::text[], %s::text[]) AS wanted (name, value) JOIN pg_settings USING (name)
    WHERE pg_backend_pid() = %s AND source <> 'client'
"""


class DatabaseWrapper(base.DatabaseWrapper):
    # Services limit what people type. What the app composes from it must not fail on its length.
    data_types = {**base.DatabaseWrapper.data_types, "CharField": "varchar"}

    def init_connection_state(self) -> None:
        """By a statement, since PgBouncer refuses settings in a connection's first message."""
        super().init_connection_state()
        wanted, told = self.settings_dict["SESSION_SETTINGS"], self.connection.info.backend_pid
        self.connection.execute(_SET_IF_DIRECT, [list(wanted), list(wanted.values()), told])
        if self.connection.execute("SELECT pg_backend_pid()").fetchone() == (told,):
            self.connection.prepare_threshold = 0  # Django's own cursors never prepare.

    def prepared_cursor(self) -> Any:
        """For statements that take longer to plan than to run. A direct connection keeps plans."""
        self.close_if_health_check_failed()
        self.ensure_connection()
        wrap: Any = self.make_debug_cursor if self.queries_logged else self.make_cursor
        with self.wrap_database_errors:
            return wrap(psycopg.Cursor(self.connection))

    def chunked_cursor(self) -> Any:
        """What `QuerySet.iterator` reads from."""
        wrapper = super().chunked_cursor()
        if self.connection.autocommit:
            wrapper.cursor = SpooledCursor(wrapper.cursor)
        return wrapper
