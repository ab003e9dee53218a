"""An idle worker looks for steps whose message was lost or whose worker died, and wakes itself.

Each has a sweeper of its own, so no job depends on beat or on another lane's being free.
"""

import contextlib
import sqlite3
from collections.abc import Sequence

from celery.utils.nodenames import worker_direct
from django.conf import settings

from labelapp.core.jobs import messages, worker

SWEEP_SECONDS = 1


def sweep(name: str, lanes: Sequence[str]) -> None:
    for lane in lanes:
        if worker.next_step(lane):
            messages.send(lane, worker_direct(name))


def forget_delivered_messages() -> None:
    # kombu's SQLAlchemy transport only hides a delivered message, so its table would grow forever.
    if settings.BROKER_FILE.exists():
        with (
            contextlib.closing(sqlite3.connect(settings.BROKER_FILE, timeout=30)) as broker,
            broker,
        ):
            broker.execute(
                "DELETE FROM kombu_message WHERE NOT visible "
                "AND id < (SELECT MAX(id) FROM kombu_message)"
            )
