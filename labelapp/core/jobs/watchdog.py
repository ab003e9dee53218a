"""Renews the leases of running steps, and ends one that is past a limit or does not stop.

It runs in the worker's main process, since native code can keep every thread of the step's own
process from running. Celery replaces the process that is ended. Celery's own limits would not do:
its clock cannot restart on progress, and it measures memory only between tasks.
"""

import contextlib
import logging
import os
import time
from collections.abc import Iterator

import psutil
from django.conf import settings
from django.db.models import QuerySet

from labelapp.core.jobs import clock, control, memory, running_steps, services
from labelapp.core.jobs.background import repeat
from labelapp.core.jobs.models import Job, Step
from labelapp.core.jobs.running_steps import RunningStep
from labelapp.core.jobs.worker import LostLease, Work

logger = logging.getLogger(__name__)

LIMITS_POLL_SECONDS = 0.2
LEASES_POLL_SECONDS = 1


def start() -> None:
    # Two threads, so that a wait for the database never gives memory time to grow.
    repeat(enforce_limits, LIMITS_POLL_SECONDS)
    repeat(LeaseKeeper().check, min(LEASES_POLL_SECONDS, settings.JOB_LEASE.total_seconds() / 4))


def enforce_limits() -> None:
    for running, process in _running():
        seconds = settings.STEP_SECONDS + running.extra_seconds
        with contextlib.suppress(psutil.NoSuchProcess, LostLease):
            if memory.held_by(process) > settings.WORKER_MEMORY_BYTES:
                _end(running, process, memory.exhausted_message(), excused=not running.is_first)
            elif time.monotonic() - running.since > seconds:
                _end(
                    running,
                    process,
                    f"The work made no progress for {seconds:,} seconds, so it was stopped. The "
                    "model may be in an endless loop. If it is only slow, raise "
                    "LABELAPP_STEP_SECONDS.",
                )


class LeaseKeeper:
    """Renews each lease after a quarter of it, and ends a process that has lost its step."""

    def __init__(self) -> None:
        self._lost_at: dict[RunningStep, float] = {}

    def check(self) -> None:
        now, lease = time.monotonic(), settings.JOB_LEASE
        lost_before, self._lost_at = self._lost_at, {}
        for running, process in _running():
            with contextlib.suppress(psutil.NoSuchProcess, LostLease):
                if step := _held(running).first():
                    if step.available_at and step.available_at < clock.now() + lease * 0.75:
                        Work(step).renew()
                    continue
                # Most steps soon notice, and then they tidy up and the model stays loaded.
                self._lost_at[running] = lost_before.get(running, now)
                if now - self._lost_at[running] >= lease.total_seconds() / 2:
                    _end(running, process, "It was cancelled or taken over, and did not stop.")


def _running() -> Iterator[tuple[RunningStep, psutil.Process]]:
    for running in running_steps.of_this_worker():
        with contextlib.suppress(psutil.NoSuchProcess):
            if (process := psutil.Process(running.pid)).ppid() == os.getpid():
                yield running, process
                continue
        running_steps.forget(running.pid)  # Its process has died.


def _held(running: RunningStep) -> QuerySet[Step]:
    return Step.objects.filter(pk=running.step_id, owner=running.owner)


def _end(
    running: RunningStep, process: psutil.Process, cause: str, *, excused: bool = False
) -> None:
    """An excused step runs again in the new process."""
    if running_steps.of_process(running.pid) != running:  # It has moved on since it was measured.
        return
    process.kill()  # Before any write, since it may hold the database's lock.
    running_steps.forget(running.pid)
    logger.warning("Ended the process of step %s. %s", running.step_id, cause)
    if step := _held(running).select_related("job").first():
        if excused:
            Work(step).hand_back()
        else:
            _fail(Work(step), cause)


def _fail(work: Work, cause: str) -> None:
    with work.atomic():
        if work.step.if_it_fails:
            services.do_without(work.step, cause)
        else:
            control.abort(work.step.job_id, cause, Job.State.FAILED)
