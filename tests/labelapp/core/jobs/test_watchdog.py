"""The watchdog's decisions, on a real child process that never lets go of the GIL."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest

from labelapp.core.jobs import running_steps, watchdog, worker
from labelapp.core.jobs.models import Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.workflows.retrying import retry_job
from tests.labelapp.helpers import Crash, expire_job_leases
from tests.steps import run_next


@pytest.fixture(autouse=True)
def watched(settings, monkeypatch, tmp_path):
    settings.FILE_UPLOAD_TEMP_DIR = tmp_path
    settings.STEP_SECONDS = 1000
    monkeypatch.setenv(running_steps._PREFIX, "step-test")


@pytest.fixture
def stuck(site):
    """Starts a job, and has a child hold its step. Returns both."""
    with subprocess.Popen(
        [sys.executable, "-Sc", "import ctypes; ctypes.PyDLL(None).pause()"]
    ) as child:

        def stuck(*, age=0, is_first=True, **fields):
            job = start_job(site.project, "A job", [Step(task=Task.SCORE_CHUNK, **fields)])
            step = worker.take(job.steps.get(), "").step
            running = running_steps.RunningStep.of(step, child.pid, is_first=is_first)
            running_steps._write(replace(running, since=running.since - age))
            return job, child

        yield stuck
        child.kill()


def test_a_job_past_the_time_limit_can_be_retried_by_hand(site, stuck):
    job, child = stuck(age=1006, extra_seconds=5)
    watchdog.enforce_limits()
    job.refresh_from_db()
    assert (child.wait(60), job.state, job.steps.count()) == (-9, "failed", 0)
    step = retry_job(site.admin.user, job).steps.get()
    assert (step.task, step.lane, step.extra_seconds) == (Task.SCORE_CHUNK, "inference", 5)


def test_a_step_has_its_own_allowance_on_top_and_keeps_its_lease(stuck):
    job, child = stuck(age=3601, extra_seconds=3600)
    expire_job_leases()
    watchdog.enforce_limits()
    watchdog.LeaseKeeper().check()
    assert (child.poll(), job.steps.count(), Step.objects.available().count()) == (None, 1, 0)


def test_a_job_does_without_an_optional_step_that_grows(stuck, settings):
    settings.WORKER_MEMORY_BYTES = 1
    job, _ = stuck(if_it_fails="No second opinion.")
    watchdog.enforce_limits()
    job.refresh_from_db()
    assert job.state == "done"
    assert job.warnings[0].startswith("No second opinion. The work ran out of memory")


def test_a_step_is_not_blamed_for_what_earlier_ones_left(stuck, settings):
    settings.WORKER_MEMORY_BYTES = 1
    _, child = stuck(is_first=False)
    watchdog.enforce_limits()
    assert (child.wait(60), Step.objects.available().get().attempts) == (-9, 0)


def test_a_refused_allocation_fails_a_job_only_in_a_new_process(start, monkeypatch):
    def exit_process(status):
        raise Crash

    monkeypatch.setattr(os, "_exit", exit_process)
    monkeypatch.setattr(running_steps, "_steps_begun", iter([1, 0]))
    job = start(lambda work: bytearray(2**60))
    with pytest.raises(Crash):
        run_next("ranking")
    assert Step.objects.available().get().attempts == 0
    run_next("ranking")
    job.refresh_from_db()
    assert job.state == "failed"


def test_progress_restarts_the_clock(start):
    work = worker.take(start(print).steps.get(), "")
    with running_steps.recorded(work.step):
        running_steps._write(replace(running_steps.of_process(os.getpid()), since=-1))
        work.report(1, 2)
        assert running_steps.of_process(os.getpid()).since > 0
    assert running_steps.of_process(os.getpid()) is None
