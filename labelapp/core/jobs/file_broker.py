"""The embedded broker: Kombu's SQLAlchemy transport, on a SQLite file in the data folder.

At its own pace, that transport waits up to a second for each message, and it hands messages to a
busy worker while another is idle.
"""

import contextlib
import sqlite3
import time
from functools import cached_property
from queue import Empty
from typing import Any

from celery.worker.state import reserved_requests
from django.conf import settings
from kombu.transport import sqlalchemy

from labelapp.base.broker import app

_BUSY_POLL_SECONDS = 0.005
_BUSY_POLLS = 200  # after which Celery gets a turn, to see whether it should stop


def has_free_process() -> bool:
    """In a worker's main process."""
    return len(reserved_requests) < app.conf.worker_concurrency


class Channel(sqlalchemy.Channel):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._empty_at: dict[str, int] = {}
        super().__init__(*arguments, **options)

    @cached_property
    def _watcher(self) -> sqlite3.Connection:
        return sqlite3.connect(settings.BROKER_FILE, timeout=30, check_same_thread=False)

    def drain_events(self, *arguments: Any, **options: Any) -> Any:
        """Takes a message only when it can be run, and then at once."""
        for _ in range(_BUSY_POLLS):
            if has_free_process():
                return super().drain_events(*arguments, **options)
            time.sleep(_BUSY_POLL_SECONDS)
        raise Empty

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


def start_empty() -> None:
    """Makes the tables, which workers would race to do, and drops an earlier run's messages."""
    if settings.BROKER_IS_EMBEDDED:
        app.control.purge()


def forget_delivered_messages() -> None:
    """The transport only hides them, so its table would grow forever."""
    with contextlib.closing(sqlite3.connect(settings.BROKER_FILE, timeout=30)) as broker, broker:
        broker.execute(
            "DELETE FROM kombu_message WHERE NOT visible "
            "AND id < (SELECT MAX(id) FROM kombu_message)"
        )
