"""Messages, delivered by hand in the order sent, as a broker would."""

import errno
from datetime import timedelta

import pytest
from celery.exceptions import Retry
from django.db import transaction
from django.db.models import F

from labelapp.celery import app
from labelapp.core.jobs import control, dispatch, presence, worker
from labelapp.core.jobs.models import Job, Lane, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.jobs.sweeper import Sweeper
from prioritization.errors import InputError
from tests.labelapp.helpers import Crash, expire_job_leases


@pytest.fixture
def ran(monkeypatch):
    names = []
    monkeypatch.setitem(worker.HANDLERS, Task.SCORE_CHUNK, lambda work, name: names.append(name))
    return names


@pytest.fixture
def start_chunks(site, ran):
    def start_chunks(name, count, first_turn=0):
        steps = [
            Step(task=Task.SCORE_CHUNK, arguments={"name": f"{name}{at}"}, turn=first_turn + at)
            for at in range(count)
        ]
        return start_job(site.project, name, steps)

    return start_chunks


def deliver(sent, count=1):
    """Returns the last task's result."""
    for _ in range(count):
        task, ids = sent.pop(0)
        result = app.tasks[task](**ids)
    return result


def deliver_all(sent):
    while sent:
        deliver(sent)


def age_messages():
    Step.objects.update(sent_at=F("sent_at") - dispatch.LOST_AFTER)


def test_each_step_gets_one_message_and_the_first_on_commit(start_chunks, sent, ran):
    with transaction.atomic():
        job = start_chunks("a", 3)
        assert not sent
    assert sent == [("scoring.score_chunk", {"job_id": job.pk, "step_id": job.steps.first().pk})]
    assert deliver(sent, 3) == "done"
    assert (ran, sent, Job.objects.get().state) == (["a0", "a1", "a2"], [], "done")


def test_a_short_job_passes_a_long_one_whose_next_chunk_was_sent(start_chunks, sent, ran):
    start_chunks("long", 5)
    deliver(sent, 3)
    start_chunks("short", 2)
    deliver_all(sent)
    assert ran[3:] == ["short0", "short1", "long3", "long4"]


def test_a_step_with_a_late_turn_waits_for_all_others(start_chunks, sent, ran):
    start_chunks("encoder", 2, first_turn=2**30)
    start_chunks("a", 2)
    deliver_all(sent)
    assert ran == ["a0", "a1", "encoder0", "encoder1"]


def test_a_message_waits_for_each_live_worker_of_the_lane(start_chunks, sent):
    for name in ("inference@a", "inference@b", "inference@c", "ranking@a"):
        presence.check_in(name, [name.partition("@")[0]])
    start_chunks("a", 10)
    for _ in range(5):
        assert len(sent) == 3
        assert deliver(sent) == "done"


def test_messages_do_not_pile_up_while_no_worker_is_idle(start_chunks, sent):
    sweeper = Sweeper(list)
    for _ in range(3):
        start_chunks("a", 10)
        age_messages()
        sweeper.sweep()
    assert len(sent) == 1


def test_a_copy_of_a_message_and_a_cancelled_steps_message_run_nothing(start_chunks, sent, ran):
    start_chunks("a", 1)
    sent.append(sent[0])
    assert deliver(sent, 2) == "skipped"
    cancelled = start_chunks("b", 1)
    start_chunks("c", 1)
    control.cancel(cancelled.pk, "Cancelled.")
    deliver_all(sent)
    assert ran == ["a0", "c0"]


def test_a_worker_that_stays_idle_makes_up_for_a_lost_message(start_chunks, sent, ran, monkeypatch):
    monkeypatch.setattr(dispatch, "LOST_AFTER", timedelta(hours=1))
    with monkeypatch.context() as broken:
        broken.setattr(app, "send_task", lambda *_, **__: 1 / 0)
        start_chunks("a", 1)
    age_messages()
    sweeper = Sweeper(lambda: [Lane.INFERENCE])
    sweeper.sweep()
    assert not sent
    sweeper.sweep()
    sweeper.sweep()
    assert (deliver(sent), sent, ran) == ("done", [], ["a0"])


def test_a_dead_workers_step_is_sent_again_when_its_lease_ends(start, sent):
    def die(work):
        raise Crash

    start(die)
    with pytest.raises(Crash):
        deliver(sent)
    Sweeper(lambda: [Lane.RANKING]).sweep()
    assert not sent
    expire_job_leases()
    Sweeper(lambda: [Lane.RANKING]).sweep()
    assert len(sent) == 1


def test_celery_is_told_of_a_retry_and_of_a_failure(start, sent, monkeypatch):
    errors, retries = [OSError(errno.EIO, "Away"), InputError("Bad.")], []

    def handler(work):
        raise errors.pop(0)

    def retry(*, exc, countdown):
        retries.append((exc.errno, countdown))
        return Retry()

    monkeypatch.setattr(app.tasks[Task.RERANK], "retry", retry)
    start(handler)
    [message] = sent
    with pytest.raises(Retry):
        deliver(sent)
    assert (retries, sent) == ([(errno.EIO, 5)], [])
    expire_job_leases()
    with pytest.raises(worker.StepFailed):
        deliver([message])
    assert Job.objects.get().error == "Bad."


def test_a_cleanup_that_fails_still_ends_its_job(start, sent, monkeypatch):
    monkeypatch.setitem(worker.HANDLERS, Task.DISCARD_MODEL, lambda work, **_: 1 / 0)
    control.cancel(start(print, cleanup=Task.DISCARD_MODEL).pk, "Cancelled.")
    with pytest.raises(worker.StepFailed):
        deliver_all(sent)
    assert Job.objects.get().state == "failed"
