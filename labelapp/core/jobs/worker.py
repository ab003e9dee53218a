"""Runs steps under a lease. A step whose worker died is taken again when the lease runs out."""

import contextlib
import logging
import os
import threading
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta

from django.conf import settings
from django.db import Error, OperationalError, connection, transaction
from django.db.models import F, QuerySet
from django.utils.module_loading import import_string

from labelapp.base import files, logs, outages
from labelapp.base.locks import lock_jobs
from labelapp.core.jobs import clock, devices, memory, notes, services
from labelapp.core.jobs.models import Job, Step
from prioritization.errors import InputError

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 4
FIRST_RETRY_AFTER = timedelta(seconds=5)
DATABASE_POLL_SECONDS = 1


class LostLease(Exception):
    """The step now belongs to another worker, or its job has ended."""


@dataclass(frozen=True)
class Work:
    """A handler's hold on its step."""

    step: Step
    # Files that the step would need again after a crash, and that go once it is done.
    spent_files: list[str] = field(default_factory=list)

    @property
    def job(self) -> Job:
        return self.step.job

    def _held(self) -> QuerySet[Step]:
        return Step.objects.filter(pk=self.step.pk, owner=self.step.owner)

    def is_held(self) -> bool:
        """False once the job is cancelled. It only reads, so a long step may ask often."""
        return self._held().exists()

    def renew(self) -> None:
        if not self._held().update(available_at=clock.now() + settings.JOB_LEASE):
            raise LostLease

    @contextlib.contextmanager
    def atomic(self) -> Iterator[None]:
        """A transaction that commits only while this worker still holds the step."""
        with transaction.atomic():
            lock_jobs(self.job.project_id)
            self.renew()
            yield

    def report(self, done: int, total: int) -> None:
        with self.atomic():
            Job.objects.filter(pk=self.job.pk).update(done=done, total=total)
        notes.restart_clock()

    def finish(self) -> None:
        with self.atomic():
            self._held().delete()
            Job.objects.filter(pk=self.job.pk).update(done=F("done") + self.step.weight)
            services.advance(self.job.pk)
            files.delete_on_commit(*self.spent_files)

    def postpone(self) -> None:
        """For longer each time, so that the attempts outlast a restart of the storage."""
        pause = FIRST_RETRY_AFTER * 4 ** (self.step.attempts - 1)
        self._held().update(owner=None, available_at=clock.now() + pause)

    def hand_back(self) -> None:
        """To be run again at once. This attempt does not count."""
        self._held().update(owner=None, available_at=clock.now(), attempts=F("attempts") - 1)

    def fail(self, error: str) -> None:
        self.renew()
        if self.step.if_it_fails:
            services.do_without(self.step, error)
        else:
            services.fail(self.job.pk, error)


def available_steps() -> QuerySet[Step]:
    return Step.objects.filter(available_at__lte=clock.now())


def next_step(lane: str) -> Step | None:
    return available_steps().filter(lane=lane).order_by("turn", "id").first()


def run_next(lane: str, worker: str = "") -> bool:
    """Run one step. False when the lane has none."""
    work = _take(lane, worker)
    if work is None:
        return False
    tagged = logs.tagged(job_id=work.step.job_id, step_id=work.step.pk, lane=lane)
    with tagged, _heartbeat(work), contextlib.suppress(LostLease):
        logger.info("Running %s, attempt %s", work.step.handler, work.step.attempts)
        try:
            _run(work)
        except Exception as error:
            if not outages.is_database_away(error):
                raise
            logger.warning("Job %s waits for the database: %s", work.step.job_id, error)
            _hand_back_once_the_database_answers(work)
    return True


def _take(lane: str, worker: str) -> Work | None:
    while step := next_step(lane):
        with transaction.atomic():
            now = clock.now()
            unchanged = Step.objects.filter(pk=step.pk, attempts=step.attempts)
            step.owner, step.attempts = uuid.uuid4(), step.attempts + 1
            if unchanged.filter(available_at__lte=now).update(
                owner=step.owner,
                worker=worker,
                attempts=step.attempts,
                available_at=now + settings.JOB_LEASE,
            ):
                queued = Job.objects.filter(pk=step.job_id, state=Job.State.QUEUED)
                queued.update(state=Job.State.RUNNING)
                return Work(step)
    return None


def _run(work: Work) -> None:
    step = work.step
    if step.attempts > MAX_ATTEMPTS:
        work.fail(
            f"The worker stopped {MAX_ATTEMPTS} times during this job. It may have run out of "
            "memory: try a smaller model or smaller images, or give the worker more."
        )
        return
    try:
        _call_handler(work)
        work.finish()
    except LostLease:
        raise
    except Exception as error:
        if outages.is_database_away(error):
            raise
        _retry_or_fail(work, error)


def _retry_or_fail(work: Work, error: Exception) -> None:
    if isinstance(error, InputError):
        work.fail(str(error))
        return
    logger.error("Job %s failed in %s", work.step.job_id, work.step.handler, exc_info=error)
    may_pass = isinstance(error, OSError | OperationalError) or outages.is_disk_full(error)
    if may_pass and work.step.attempts < MAX_ATTEMPTS:
        work.postpone()
    else:
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        work.fail(f"The work stopped on an error ({cause}). The worker's log has the details.")


def _hand_back_once_the_database_answers(work: Work) -> None:
    while True:
        connection.close()
        time.sleep(DATABASE_POLL_SECONDS)
        with contextlib.suppress(Error):
            work.hand_back()
            return


def _call_handler(work: Work) -> None:
    step = work.step
    with notes.posted(step), devices.recorded_in(work.job):
        try:
            import_string(step.handler)(work, **work.job.arguments, **step.arguments)
        except Exception as error:
            if not memory.is_exhausted(error):
                raise
            logger.exception("Job %s ran out of memory in %s", step.job_id, step.handler)
            if (note := notes.own()) and not note.is_first:
                # What earlier steps left cached may be the cause, and only an exit frees it all.
                work.hand_back()
                services.wake(step.lane)
                os._exit(1)
            raise InputError(memory.exhausted_message()) from error


@contextlib.contextmanager
def _heartbeat(work: Work) -> Iterator[None]:
    stop = threading.Event()

    def beat() -> None:
        with contextlib.suppress(LostLease):
            while not stop.wait(settings.JOB_LEASE.total_seconds() / 4):
                try:
                    work.renew()
                except Error:
                    logger.exception("Could not renew the lease of job %s", work.job.pk)
                finally:
                    connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
