"""Ends the process of a step that is past a limit, or cancelled and not stopping.

It runs in the worker's main process, since native code can keep every thread of the step's own
process from running. Celery replaces the process that is ended.
"""

import contextlib
import logging
import os
import time
from collections.abc import Iterator

import psutil
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from labelapp.core.jobs import clock, control, memory, notes, services
from labelapp.core.jobs.background import repeat
from labelapp.core.jobs.models import Job, Step
from labelapp.core.jobs.notes import Note
from labelapp.core.jobs.worker import LostLease, Work

logger = logging.getLogger(__name__)

LIMITS_POLL_SECONDS = 0.2
LEASES_POLL_SECONDS = 1


def start() -> None:
    # Two threads, so that a wait for the database never gives memory time to grow.
    repeat(enforce_limits, LIMITS_POLL_SECONDS)
    repeat(LeaseKeeper().check, LEASES_POLL_SECONDS)


def enforce_limits() -> None:
    for note, process in running():
        seconds = settings.STEP_SECONDS + note.extra_seconds
        with contextlib.suppress(psutil.NoSuchProcess, LostLease):
            if memory.held_by(process) > settings.WORKER_MEMORY_BYTES:
                _end(note, process, memory.exhausted_message(), excused=not note.is_first)
            elif time.monotonic() - note.since > seconds:
                _end(
                    note,
                    process,
                    f"The work made no progress for {seconds:,} seconds, so it was stopped. The "
                    "model may be in an endless loop. If it is only slow, raise "
                    "LABELAPP_STEP_SECONDS.",
                )


class LeaseKeeper:
    """Renews the leases that a busy process cannot, and ends a process that has lost its step."""

    def __init__(self) -> None:
        self._lost_at: dict[Note, float] = {}

    def check(self) -> None:
        now, half_lease = time.monotonic(), settings.JOB_LEASE / 2
        lost_before, self._lost_at = self._lost_at, {}
        for note, process in running():
            with contextlib.suppress(psutil.NoSuchProcess, LostLease):
                if step := _held(note).first():
                    if step.available_at and step.available_at < clock.now() + half_lease:
                        Work(step).renew()
                    continue
                # Most steps soon notice, and then they tidy up and the model stays loaded.
                self._lost_at[note] = lost_before.get(note, now)
                if now - self._lost_at[note] >= half_lease.total_seconds():
                    _end(note, process, "It was cancelled or taken over, and did not stop.")


def running() -> Iterator[tuple[Note, psutil.Process]]:
    """The steps that this worker's children are in."""
    for note in notes.of_children():
        if note.pid == os.getpid():  # a pool without processes, such as `solo`
            continue
        with contextlib.suppress(psutil.NoSuchProcess):
            if (process := psutil.Process(note.pid)).ppid() == os.getpid():
                yield note, process
                continue
        notes.path_of(note.pid).unlink(missing_ok=True)  # Its process has died.


def _held(note: Note) -> QuerySet[Step]:
    return Step.objects.filter(pk=note.step_id, owner=note.owner)


def _end(note: Note, process: psutil.Process, cause: str, *, excused: bool = False) -> None:
    """An excused step runs again in the new process."""
    path = notes.path_of(note.pid)
    if notes.read(path) != note:  # It has moved on since it was measured.
        return
    process.kill()  # Before any write, since it may hold the database's lock.
    path.unlink(missing_ok=True)
    logger.warning("Ended the process of step %s. %s", note.step_id, cause)
    if step := _held(note).first():
        if excused:
            Work(step).hand_back()
        else:
            _fail(Work(step), cause)
    services.wake(note.lane)


@transaction.atomic
def _fail(work: Work, cause: str) -> None:
    work.renew()
    if work.step.if_it_fails:
        services.do_without(work.step, cause)
    else:
        control.abort(work.step.job_id, cause, Job.State.FAILED)
