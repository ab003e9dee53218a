"""Two connections at once, which only PostgreSQL lets write."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from labelapp.core.jobs import control, worker
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import start_job
from tests.labelapp.helpers import CLASSES
from tests.live import wait_for

pytestmark = pytest.mark.skipif(
    connection.vendor != "postgresql", reason="for the run on PostgreSQL"
)


@pytest.fixture
def elsewhere():
    """Starts a call on another connection, and returns once it has ended or waits for a lock."""

    def is_waiting():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()

    with ThreadPoolExecutor(1) as thread:

        def elsewhere(call):
            future = thread.submit(call)
            wait_for(lambda: future.done() or is_waiting())
            return future

        yield elsewhere
        thread.submit(lambda: connection.close())


def test_one_of_two_workers_gets_a_step(start, elsewhere):
    start(print)
    first, second = Step.objects.get(), Step.objects.get()
    with transaction.atomic():
        assert worker.take(first, "a")
        other = elsewhere(lambda: worker.take(second, "b"))
    assert (other.result(), Step.objects.get().worker) == (None, "a")


def test_a_job_that_starts_while_its_input_ends_does_not_wait_forever(start, elsewhere):
    earlier = start(print)
    work = worker.take(earlier.steps.get(), "a")
    with transaction.atomic():
        work.finish()
        later = elsewhere(lambda: start(print, waits_for=[earlier]))
    assert later.result().steps.available().exists()


def test_a_step_cannot_commit_once_its_job_is_being_cancelled(start, elsewhere):
    job = start(print)
    work = worker.take(job.steps.get(), "a")
    with transaction.atomic():
        control.cancel(job.pk, "Cancelled.")
        finishing = elsewhere(work.finish)
    assert isinstance(finishing.exception(), worker.LostLease)
    assert Job.objects.get().state == "cancelled"


def test_starting_a_job_waits_for_no_other_projects_steps(site, start, elsewhere):
    other = site.admin.post("/projects", name="Other", classes=CLASSES)["id"]
    job = start(print)
    Step.objects.update(sent_at=None)
    with transaction.atomic():
        control.cancel(job.pk, "Cancelled.")
        starting = elsewhere(lambda: start_job(other, "A job", [Step(task=Task.RERANK)]))
        assert starting.done()
    assert starting.result().steps.available().exists()
