import contextlib
from functools import partial
from typing import Any

from celery import Task
from celery.signals import task_prerun, worker_init, worker_process_init, worker_ready
from django.db import Error, close_old_connections
from django.utils.module_loading import import_string

from labelapp.base.broker import app
from labelapp.core.jobs import memory, notes, presence, sweeper, watchdog, worker
from labelapp.core.jobs.background import repeat
from labelapp.core.jobs.models import RETRAIN_HANDLER, Lane, Step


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
    with contextlib.suppress(Error):  # The database may be away, and the heartbeat must start.
        presence.check_out(sender.hostname)  # an earlier run may have had another device
    repeat(partial(presence.check_in, sender.hostname, _lanes()), presence.HEARTBEAT_SECONDS)


@worker_ready.connect
def _start_sweeper(sender: Any, **_: Any) -> None:
    def sweep_if_idle() -> None:
        if len(list(watchdog.running())) < sender.controller.concurrency:
            sweeper.sweep(sender.hostname, _lanes())

    repeat(sweep_if_idle, sweeper.SWEEP_SECONDS)
    if Lane.RANKING in _lanes():
        repeat(sweeper.forget_delivered_messages, seconds=60)


@task_prerun.connect
def _drop_a_dead_connection(**_: Any) -> None:
    close_old_connections()  # Celery sees to this in forked processes, and these are spawned.


def _lanes() -> list[str]:
    return [lane for lane in Lane.values if lane in app.amqp.queues.consume_from]


@app.task(bind=True)
def work(task: Task, lane: str) -> None:
    name = task.request.hostname or ""
    while worker.run_next(lane, name):
        presence.note_device(name)
    if lane == Lane.RANKING and Step.objects.filter(handler=RETRAIN_HANDLER).exists():
        import_string(RETRAIN_HANDLER)  # It takes seconds, so do it while the pool is scored.
