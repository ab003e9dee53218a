import io
import json
import logging

import pytest
from celery.signals import setup_logging
from django.test import Client

from labelapp.base import logs
from labelapp.core.jobs.models import Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.features.people import resets
from labelapp.features.people.tokens import create_token
from tests.labelapp.helpers import drain, npz
from tests.models import random_images


@pytest.fixture
def listen(caplog, monkeypatch):
    """Returns the stream that the given formatter's lines go to."""
    caplog.set_level(logging.INFO, "labelapp")

    def start(formatter):
        handler = logging.StreamHandler(io.StringIO())
        handler.setFormatter(formatter)
        monkeypatch.setattr(logging.root, "handlers", [handler])
        return handler.stream

    return start


def lines_of(stream):
    return [json.loads(line) for line in stream.getvalue().splitlines()]


def explode(*arguments, **options):
    raise RuntimeError("on purpose")


def test_ids_lead_from_a_request_to_its_job_and_the_jobs_error(site, listen):
    stream = listen(logs.JsonFormatter())
    site.admin.http.defaults["HTTP_X_REQUEST_ID"] = "from-the-proxy"
    job = site.admin.upload(f"/projects/{site.project}/pools", npz(random_images(2)))["job"]
    queued, request = lines_of(stream)
    assert (queued["request_id"], queued["job_id"]) == ("from-the-proxy", job)
    assert (request["request_id"], request["status"]) == ("from-the-proxy", 200)
    assert request["route"].endswith("project_id>/pools")

    Step.objects.all().delete()
    failing = start_job(site.project, "", [Step(task=Task.RERANK)])
    drain()
    [error] = [line for line in lines_of(stream) if line["level"] == "ERROR"]
    assert (error["job_id"], error["lane"]) == (failing.pk, "ranking")
    assert "TypeError" in error["traceback"]
    assert "request_id" not in error


@pytest.mark.parametrize("formatter", [logs.JsonFormatter, logs.PlainFormatter])
def test_no_secret_is_logged(site, listen, monkeypatch, formatter):
    stream, user = listen(formatter()), site.admin.user
    token, link = create_token(user, "t"), resets.issue_reset(user, user)
    browser = Client(raise_request_exception=False, headers={"X-Request-ID": "not\tan id"})
    browser.post(f"/sign-in/?next={link}", {"username": "hunter1", "password": "hunter2"})
    monkeypatch.setattr(resets, "find_reset", explode)
    response = browser.get(f"{link}?code=hunter3")
    logging.getLogger("a.library").error("Sent %s", token)

    text = stream.getvalue()
    assert "Internal Server Error: /reset/[hidden]/" in text
    assert "agl_[hidden]" in text
    assert text.count(response.headers["X-Request-ID"]) == 2
    for secret in (token[4:], link.split("/")[2], "hunter", "an id"):
        assert secret not in text


def test_celery_leaves_logging_to_the_settings(settings, monkeypatch):
    used = []
    monkeypatch.setattr("logging.config.dictConfig", used.append)
    assert setup_logging.send(sender=None)  # Celery sets up its own only if nothing answers
    assert used == [settings.LOGGING]
