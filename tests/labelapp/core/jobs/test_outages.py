"""The parts of an outage that need no process of their own. tests/faults has the rest."""

import errno
import threading
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError, connection, transaction
from django.test import Client
from django.utils import timezone

from labelapp.base import files
from labelapp.base.broker import app
from labelapp.core.jobs import dispatch, worker
from labelapp.core.jobs.models import Job
from labelapp.core.jobs.sweeper import Sweeper
from tests.labelapp.helpers import drain, fail_calls, stored_files

on_postgresql = pytest.mark.skipif(
    connection.vendor != "postgresql", reason="for the run on PostgreSQL"
)


def lose_connection():
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_terminate_backend(pg_backend_pid())")


@on_postgresql
def test_lost_connections_cost_a_step_no_attempt(start, monkeypatch):
    attempts = []

    def handler(work):
        attempts.append(work.step.attempts)
        if len(attempts) <= worker.MAX_ATTEMPTS + 1:
            lose_connection()

    monkeypatch.setattr(worker, "DATABASE_POLL_SECONDS", 0)
    start(handler)
    drain()
    assert (Job.objects.get().state, attempts) == ("done", [1] * 6)


@on_postgresql
def test_a_sweeper_goes_on_after_it_lost_its_connection(start, sent):
    start(print).steps.update(sent_at=None)
    sent.clear()
    with pytest.raises(OperationalError):
        lose_connection()
    sweeper = Sweeper(lambda: ["ranking"])
    sweeper.sweep()
    sweeper.sweep()
    assert len(sent) == 1


@on_postgresql
def test_files_stay_when_it_is_unknown_whether_their_rows_were_committed(site):
    def store():
        with files.deleted_on_error() as written:
            written.append(files.save("packs", b"images"))
            with transaction.atomic():
                transaction.on_commit(lose_connection)

    with pytest.raises(OperationalError):
        store()
    connection.close()
    assert len(stored_files()) == 1


@on_postgresql
def test_a_worker_whose_clock_is_ahead_takes_no_step_that_is_held(start, monkeypatch):
    step = start(print).steps.get()
    assert worker.take(step, "punctual")
    later = timezone.now() + timedelta(hours=1)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert not worker.take(step, "ahead")


def test_nothing_waits_for_a_silent_broker(start, settings, monkeypatch):
    settings.BROKER_IS_EMBEDDED = False
    monkeypatch.setattr(dispatch, "_publishers", threading.BoundedSemaphore(1))
    asked, answered, returned = threading.Semaphore(0), threading.Event(), []

    def send_task(*_, **__):
        asked.release()
        returned.append(answered.wait(60))

    monkeypatch.setattr(app, "send_task", send_task)
    for _ in range(3):
        start(print).steps.all().delete()
    assert asked.acquire(timeout=60)
    assert not returned
    assert not asked.acquire(blocking=False)
    answered.set()


def test_a_page_names_a_full_disk(site, monkeypatch):
    error = OSError(errno.ENOSPC, "No space left")
    fail_calls(monkeypatch, files, "save_upload", error, numbers=[1, 2])
    browser = Client(raise_request_exception=False)
    browser.force_login(site.admin.user)
    for accepted in ("text/html", "application/json"):
        url, file = f"/projects/{site.project}/pools/new/", SimpleUploadedFile("a.npz", b"x")
        reply = browser.post(url, {"file": file}, headers={"Accept": accepted})
        assert (reply.status_code, accepted in reply["Content-Type"]) == (507, True)
        assert b"disk is full" in reply.content
