"""Kombu's SQLAlchemy transport, made cheap enough to ask twenty times a second.

At its own pace, a job waits up to a second each time that it changes lanes.
"""

import sqlite3
from functools import cached_property
from queue import Empty
from typing import Any

from django.conf import settings
from kombu.transport import sqlalchemy


class Channel(sqlalchemy.Channel):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._empty_at: dict[str, int] = {}
        super().__init__(*arguments, **options)

    @cached_property
    def _watcher(self) -> sqlite3.Connection:
        return sqlite3.connect(settings.BROKER_FILE, timeout=30, check_same_thread=False)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        # It changes whenever another connection commits, and is far quicker than the query.
        [version] = self._watcher.execute("PRAGMA data_version").fetchone()
        if self._empty_at.get(queue) == version:
            raise Empty
        try:
            return super()._get(queue)
        except Empty:
            self._empty_at[queue] = version
            raise


class Transport(sqlalchemy.Transport):
    Channel = Channel
    polling_interval = 0.05
