"""What a worker checks and starts."""

import contextlib
import logging.config
import tempfile
from typing import Any

from celery.concurrency import get_implementation
from celery.signals import (
    setup_logging,
    task_prerun,
    worker_init,
    worker_process_init,
    worker_ready,
)
from django.conf import settings
from django.db import Error, close_old_connections

from labelapp.base.broker import app
from labelapp.core.jobs import file_broker, memory, presence, running_steps, watchdog
from labelapp.core.jobs.background import repeat
from labelapp.core.jobs.models import Lane
from labelapp.core.jobs.sweeper import SWEEP_SECONDS, Sweeper
from labelapp.core.pools.sides import request_missing_sides
from labelapp.features.webhooks import sending

WEBHOOK_SENDERS = 3  # so that one slow receiver does not delay the others


@setup_logging.connect
def log_as_the_web_server_does(**_: Any) -> None:
    logging.config.dictConfig(settings.LOGGING)


@worker_init.connect
def check_worker(sender: Any, **_: Any) -> None:
    """It raises SystemExit, since Celery logs any other error of a signal and goes on."""
    lanes = _lanes()
    if not lanes or (Lane.RANKING in lanes and len(lanes) > 1):
        raise SystemExit(
            "Give this worker one lane: -Q inference, -Q ranking or -Q verifying. No worker can "
            "serve them all, since ranking loads XGBoost, the others load torch, and the two can "
            "crash in one process. `labelapp serve` starts a worker for each lane."
        )
    if get_implementation(sender.pool_cls) is not get_implementation("prefork"):
        raise SystemExit(
            "Start this worker without --pool. Only the default pool runs steps in a process of "
            "their own, which the leases and the limits on time and memory need."
        )


@worker_init.connect
def prepare_main_process(sender: Any, **_: Any) -> None:
    app.conf.worker_concurrency = sender.concurrency  # which the command line may have given
    running_steps.start_recording()


@worker_process_init.connect
def prepare_pool_process(**_: Any) -> None:
    memory.volunteer_for_the_oom_killer()
    # The system's temporary folder is often in memory, and a pool's signals can take gigabytes.
    tempfile.tempdir = str(settings.FILE_UPLOAD_TEMP_DIR)


@worker_ready.connect
def start_threads(sender: Any, **_: Any) -> None:
    """In the main process, which runs no steps. So these go on while a step takes hours."""

    def idle_lanes() -> list[str]:
        return _lanes() if sender.connection and file_broker.has_free_process() else []

    watchdog.start()
    with contextlib.suppress(Error):  # The database may be away, and the threads must start.
        presence.check_out(sender.hostname)  # an earlier run may have had another device
    repeat(lambda: presence.check_in(sender.hostname, _lanes()), presence.HEARTBEAT_SECONDS)
    repeat(Sweeper(idle_lanes).sweep, SWEEP_SECONDS)
    if settings.BROKER_IS_EMBEDDED:
        repeat(file_broker.forget_delivered_messages, seconds=60)
    if Lane.RANKING in _lanes():
        for _sender in range(WEBHOOK_SENDERS):
            repeat(sending.send_due, seconds=2)


@worker_ready.connect
def finish_upgrade(**_: Any) -> None:
    """If the database is away, the first page that needs the sides asks for them."""
    if Lane.INFERENCE in _lanes():
        with contextlib.suppress(Error):
            request_missing_sides()


@task_prerun.connect
def drop_dead_connection(**_: Any) -> None:
    close_old_connections()  # Celery sees to this in forked processes, and these are spawned.


def _lanes() -> list[str]:
    return [lane for lane in Lane.values if lane in app.amqp.queues.consume_from]
