"""Runs a step under a lease. A step whose worker died is sent again when the lease runs out."""

import contextlib
import logging
import os
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta

from django.conf import settings
from django.db import Error, OperationalError, connection, transaction
from django.db.models import F

from labelapp.base import files, logs, outages
from labelapp.base.locks import lock_jobs
from labelapp.core.jobs import clock, devices, memory, progress, running_steps, services
from labelapp.core.jobs.models import Job, Step, StepQuerySet
from prioritization.errors import InputError

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 4
FIRST_RETRY_AFTER = timedelta(seconds=5)
DATABASE_POLL_SECONDS = 1
COUNT_EVERY_SECONDS = 1

# By task name. Each takes the `Work`, and its job's and its step's arguments.
HANDLERS: dict[str, Callable[..., None]] = {}


class LostLease(Exception):
    """The step now belongs to another worker, or its job has ended."""


class StepFailed(Exception):
    """Its job has failed, or goes on without it."""


class Postponed(Exception):
    """The step met a fault that may pass, and is available again after the pause."""

    def __init__(self, pause: timedelta) -> None:
        super().__init__(pause)
        self.pause = pause


@dataclass
class Work:
    """A handler's hold on its step. The watchdog renews the lease while the handler runs."""

    step: Step
    # Files that the step would need again after a crash, and that go once it is done.
    spent_files: list[str] = field(default_factory=list)
    _counted_at: float = field(default_factory=time.monotonic, init=False)

    @property
    def job(self) -> Job:
        return self.step.job

    def _held(self) -> StepQuerySet:
        """Writing only this row needs no `lock_jobs`, and so never waits for other jobs."""
        return Step.objects.filter(pk=self.step.pk, owner=self.step.owner)

    def is_held(self) -> bool:
        """False once the job is cancelled. It only reads, so a long step may ask often."""
        return self._held().exists()

    def is_in_the_way(self) -> bool:
        """Whether a step with an earlier turn is waiting for a worker."""
        waiting = Step.objects.available().filter(lane=self.step.lane)
        return waiting.filter(turn__lt=self.step.turn).exists()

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
        running_steps.restart_clock()

    def count(self, images: int) -> None:
        """This much more of the step's weight is done."""
        self.step.done = min(self.step.weight, self.step.done + images)
        if time.monotonic() - self._counted_at >= COUNT_EVERY_SECONDS:
            self._counted_at = time.monotonic()
            if not self._held().update(done=self.step.done):
                raise LostLease

    def finish(self) -> None:
        with self.atomic():
            if self.step.task == self.job.cleanup:
                services.stop(self.job.pk, self.job.error, self.step.arguments["ends_as"])
                return
            self._held().delete()
            Job.objects.filter(pk=self.job.pk).update(done=F("done") + self.step.weight)
            services.advance(self.job.pk)
            files.delete_on_commit(*self.spent_files)

    def postpone(self, pause: timedelta) -> None:
        """Celery's retry is its message, and arrives after the pause."""
        then = clock.now() + pause
        self._held().update(owner=None, available_at=then, sent_at=then)

    def hand_back(self) -> None:
        self._held().hand_back()

    def fail(self, error: str) -> None:
        if self.step.if_it_fails:
            with self.atomic():
                services.do_without(self.step, error)
            return
        # First, so that a failed job never has leftovers, even if this process dies in between.
        if self.job.cleanup and self.job.cleanup != self.step.task:
            self.renew()
            HANDLERS[self.job.cleanup](self)
        with self.atomic():
            services.stop(self.job.pk, error, Job.State.FAILED)


def take(step: Step, worker: str) -> Work | None:
    """None if another worker was first, or the step is gone."""
    with transaction.atomic():
        try:
            step.job = services.locked_job(step.job_id)
        except Job.DoesNotExist:
            return None
        unchanged = Step.objects.available().filter(pk=step.pk, attempts=step.attempts)
        step.owner, step.attempts, step.done = uuid.uuid4(), step.attempts + 1, 0
        if not unchanged.update(
            owner=step.owner,
            worker=worker,
            attempts=step.attempts,
            done=0,
            available_at=clock.now() + settings.JOB_LEASE,
            sent_at=None,
        ):
            return None
        if step.job.state == Job.State.QUEUED:
            step.job.state = Job.State.RUNNING
            step.job.save(update_fields=["state"])
        progress.note_pass(step)
    return Work(step)


def run(work: Work) -> bool:
    """Whether the step was finished. If it raises `StepFailed` or `Postponed`, the rows say so."""
    step = work.step
    with logs.tagged(job_id=step.job_id, step_id=step.pk, lane=step.lane):
        logger.info("Running %s, attempt %s", step.task, step.attempts)
        try:
            with running_steps.recorded(step), devices.recorded_in(work.job):
                _attempt(work)
        except LostLease:
            return False
        except Exception as error:
            if not outages.is_database_away(error):
                raise
            logger.warning("Job %s waits for the database: %s", step.job_id, error)
            _hand_back_once_the_database_answers(work)
            return False
    return True


def _attempt(work: Work) -> None:
    step = work.step
    try:
        if step.attempts > MAX_ATTEMPTS:
            raise InputError(
                f"The worker stopped {MAX_ATTEMPTS} times during this job. It may have run out of "
                "memory: try a smaller model or smaller images, or give the worker more."
            )
        _call_handler(work)
        work.finish()
        return
    except LostLease:
        raise
    except Exception as error:
        if outages.is_database_away(error):
            raise
        cause = _retry_or_explain(work, error)
    work.fail(cause)
    raise StepFailed(f"The page of job {step.job_id} gives the cause.")


def _retry_or_explain(work: Work, error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    logger.error("Job %s failed in %s", work.step.job_id, work.step.task, exc_info=error)
    may_pass = isinstance(error, OSError | OperationalError) or outages.is_disk_full(error)
    if may_pass and work.step.attempts < MAX_ATTEMPTS:
        # Longer each time, so that the attempts outlast a restart of the storage.
        pause = FIRST_RETRY_AFTER * 4 ** (work.step.attempts - 1)
        work.postpone(pause)
        raise Postponed(pause) from error
    cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
    return f"The work stopped on an error ({cause}). The worker's log has the details."


def _hand_back_once_the_database_answers(work: Work) -> None:
    while True:
        connection.close()
        time.sleep(DATABASE_POLL_SECONDS)
        with contextlib.suppress(Error):
            work.hand_back()
            return


def _call_handler(work: Work) -> None:
    step = work.step
    try:
        HANDLERS[step.task](work, **work.job.arguments, **step.arguments)
    except Exception as error:
        if not memory.is_exhausted(error):
            raise
        logger.exception("Job %s ran out of memory in %s", step.job_id, step.task)
        if (running := running_steps.of_process(os.getpid())) and not running.is_first:
            # What earlier steps left cached may be the cause, and only an exit frees it all.
            work.hand_back()
            os._exit(1)
        raise InputError(memory.exhausted_message()) from error
