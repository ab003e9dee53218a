import pickle
import tempfile
from typing import Any

from django.conf import settings
from psycopg import ServerCursor

_IN_MEMORY_BYTES = 2**20


class SpooledCursor:
    """Reads a server-side cursor to its end in one transaction, and keeps the rows in a file.

    Django would keep the cursor in the session instead, where the next fetch may not find it.
    """

    def __init__(self, cursor: ServerCursor[Any]) -> None:
        self._cursor = cursor
        folder = str(settings.FILE_UPLOAD_TEMP_DIR)
        self._batches = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=folder)  # noqa: SIM115

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cursor, name)

    def execute(self, sql: Any, params: Any = None) -> None:
        """It runs at the first fetch, which gives the size of a batch."""
        self._query = sql, params

    def fetchmany(self, size: int) -> list[Any]:
        if not self._cursor.closed:
            with self._cursor.connection.transaction(), self._cursor:
                self._cursor.execute(*self._query)
                while rows := self._cursor.fetchmany(size):
                    pickle.dump(rows, self._batches)
            pickle.dump([], self._batches)
            self._batches.seek(0)
        return list(pickle.load(self._batches))

    def close(self) -> None:
        self._cursor.close()
        self._batches.close()
