import errno

import numpy as np
import onnx
import pytest
import torch

from labelapp.core.jobs import worker
from labelapp.core.jobs.models import Job, Step
from labelapp.core.jobs.services import release_held_steps
from prioritization.archives.disk_list import DiskList
from prioritization.classifiers.onnx_session import Session
from prioritization.errors import InputError
from tests.labelapp.core.jobs.runaway import write_runaway_model
from tests.labelapp.helpers import Crash, drain, expire_job_leases
from tests.steps import run_next


def raising(error):
    def handler(work):
        raise error

    return handler


def stored(job):
    return Job.objects.get(pk=job.pk)


def test_phases_run_in_order_and_a_dependant_waits(start):
    ran = []
    first = start(lambda work: ran.append(1), lambda work: ran.append(2))
    start(lambda work: ran.append(3), waits_for=[first])
    assert Step.objects.available().count() == 1
    run_next("ranking")
    assert (stored(first).state, stored(first).done, stored(first).total) == ("running", 1, 2)
    drain()
    assert ran == [1, 2, 3]


def test_bad_input_fails_the_job_at_once_with_storable_text(start):
    job = start(raising(InputError("Bad \ud800\0.")), raising(Crash))
    drain()
    assert (stored(job).state, stored(job).error) == ("failed", "Bad \\ud800\\0.")


def test_a_storage_error_is_tried_again_later_and_then_reported(start):
    job = start(raising(OSError(errno.ENOSPC, "No space left")))
    for _ in range(worker.MAX_ATTEMPTS):
        assert stored(job).is_active
        expire_job_leases()
        drain()
    assert "No space left" in stored(job).error


def test_a_full_temporary_folder_is_waited_out_too(start):
    def list_files(work):
        files = DiskList()
        files._table.execute("PRAGMA max_page_count = 2")
        files.append(bytes(10_000))

    job = start(list_files)
    drain()
    assert stored(job).is_active
    assert job.steps.get().attempts == 1


def test_a_step_that_keeps_killing_its_worker_fails_the_job(start):
    job = start(raising(Crash))
    for _ in range(worker.MAX_ATTEMPTS):
        with pytest.raises(Crash):
            drain()
        expire_job_leases()
    drain()
    assert "memory" in stored(job).error


def test_a_worker_that_lost_its_lease_can_write_nothing(start):
    holders = []

    def overtaken(work):
        holders.append(work)
        if len(holders) == 1:
            expire_job_leases()
            run_next("ranking")
            work.report(99, 99)

    job = start(overtaken)
    drain()
    assert (len(holders), stored(job).state, stored(job).total) == (2, "done", 1)


def test_an_orderly_stop_frees_steps_without_costing_an_attempt(start):
    start(raising(Crash))
    with pytest.raises(Crash):
        drain()
    assert not Step.objects.available()
    release_held_steps(["a worker elsewhere"])
    assert not Step.objects.available()
    release_held_steps([Step.objects.get().worker])
    assert Step.objects.available().get().attempts == 0


def test_a_refused_allocation_fails_the_job_at_once_and_names_the_setting(start, tmp_path):
    # An exbibyte is beyond any address space, so nothing is really taken.
    greedy = Session(onnx.load(write_runaway_model(tmp_path / "m.onnx", mebibytes=2**40)))
    jobs = [
        start(lambda work: bytearray(2**60)),
        start(lambda work: torch.empty(2**58)),
        start(lambda work: greedy.run({"x": np.zeros((1, 1, 8, 8), np.float32)})),
        start(raising(OSError(errno.ENOMEM, "Cannot allocate"))),
    ]
    other = start(raising(InputError('No class is named "out of memory".')))
    drain()
    for job in map(stored, jobs):
        assert job.state == "failed"
        assert "LABELAPP_WORKER_MEMORY_BYTES" in job.error
    assert stored(other).error.startswith("No class")
