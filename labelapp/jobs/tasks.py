import contextlib
import sqlite3
from functools import partial
from typing import Any

from celery import Task
from celery.signals import worker_init, worker_process_init, worker_ready
from celery.utils.nodenames import worker_direct
from django.conf import settings

from labelapp.celery import app
from labelapp.jobs import memory, notes, presence, services, watchdog, worker
from labelapp.jobs.background import repeat
from labelapp.jobs.models import Lane


@worker_init.connect
def _ask_for_notes(**_: Any) -> None:
    notes.ask_for_notes()


@worker_process_init.connect
def _prepare_process(**_: Any) -> None:
    memory.volunteer_for_the_oom_killer()


@worker_ready.connect
def _start_watchdog(**_: Any) -> None:
    watchdog.start()


@worker_ready.connect
def _start_heartbeat(sender: Any, **_: Any) -> None:
    lanes = [lane for lane in Lane.values if lane in app.amqp.queues.consume_from]
    presence.check_out(sender.hostname)  # an earlier run may have had another device
    repeat(partial(presence.check_in, sender.hostname, lanes), presence.HEARTBEAT_SECONDS)
    for lane in lanes:  # It joins a job that is under way without waiting for the sweeper.
        work.apply_async([lane], queue=worker_direct(sender.hostname))


@app.task(bind=True)
def work(task: Task, lane: str) -> None:
    name = task.request.hostname or ""
    while worker.run_next(lane, name):
        presence.note_device(name)


@app.task
def sweep() -> None:
    """Wake workers for steps whose message was lost or whose worker died."""
    for lane in set(worker.available_steps().values_list("lane", flat=True)):
        services.wake(lane)
    _forget_delivered_messages()


def _forget_delivered_messages() -> None:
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
