"""Drives the app in this process, through its HTTP API, with jobs run on demand."""

import csv
import io
import zipfile
from copy import copy, deepcopy
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.utils import timezone

from labelapp.core.accounts.models import User
from labelapp.core.jobs.models import Job, Lane, Step
from labelapp.core.labeling.models import Lease
from labelapp.core.projects.models import Membership
from labelapp.features.people.tokens import create_token
from tests.models import random_images
from tests.prioritization.images.files import encoded
from tests.steps import run_next

CLASSES = ["cat", "dog", "bird"]


class Crash(BaseException):
    """Ends a step as a killed process would: no handler gets to tidy up."""


def commit_without_waiting():
    """For the disk. The tests' PostgreSQL server never does."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA synchronous=OFF")


def drain():
    while any(run_next(lane) for lane in Lane.values):
        pass


def expire_job_leases():
    Step.objects.exclude(available_at=None).update(available_at=timezone.now())


def expire_leases():
    Lease.objects.update(expires_at=timezone.now() - timedelta(seconds=1))


def fail_calls(monkeypatch, owner, name, error, *, numbers):
    """Raise `error` on these calls of a function, counted from 1. Returns the list of calls."""
    real, calls = getattr(owner, name), []

    def wrapper(*arguments, **options):
        calls.append(arguments)
        if len(calls) in numbers:
            raise error
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, wrapper)
    return calls


def stored_files():
    root = Path(settings.MEDIA_ROOT)
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())


def npz(images, **arrays):
    buffer = io.BytesIO()
    np.savez(buffer, images=images, **arrays)
    return buffer.getvalue()


def archive(members):
    """A zip of these arrays or bytes, by name."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        for name, content in members.items():
            file.writestr(name, content if isinstance(content, bytes) else encoded(content))
    return buffer.getvalue()


def label_file(labels):
    text = io.StringIO()
    csv.writer(text).writerows([("file_name", "label"), *labels.items()])
    return text.getvalue().encode()


def logits_of(model_file, images):
    """Straight from ONNX Runtime, so that expectations owe nothing to the product."""
    session = onnxruntime.InferenceSession(model_file)
    return session.run(None, {"x": images[:, None].astype(np.float32) / 255})[0]


def other_class(name):
    return CLASSES[(CLASSES.index(name) + 1) % len(CLASSES)]


class Caller:
    """A user with a token. Each call checks its status and returns the JSON."""

    def __init__(self, name, *, project=None, role=None, is_site_admin=False):
        self.user = User.objects.create_user(name, is_superuser=is_site_admin)
        if project:
            Membership.objects.create(project_id=project, user=self.user, role=role)
        token = create_token(self.user, "tests")
        self.http = Client(headers={"Authorization": f"Bearer {token}"})

    def __deepcopy__(self, memo):
        """With new clients, as one that has been used holds the whole app."""
        twin = copy(self)
        twin.user, twin.http = copy(self.user), Client(**self.http.defaults)
        if "browser" in vars(self):
            twin.browser = Client()
            twin.browser.cookies = deepcopy(self.browser.cookies)
        return twin

    @cached_property
    def browser(self):
        client = Client()
        client.force_login(self.user, "django.contrib.auth.backends.ModelBackend")
        return client

    def get(self, path, expect=200):
        return _checked(self.http.get(f"/api/v1{path}"), expect)

    def post(self, path, expect=200, **body):
        return _checked(self.http.post(f"/api/v1{path}", body, "application/json"), expect)

    def upload(self, path, content, file_name="upload", expect=200, **fields):
        body = {"file": SimpleUploadedFile(file_name, content), **fields}
        return _checked(self.http.post(f"/api/v1{path}", body), expect)

    def job(self, started):
        return self.get(f"/jobs/{started['job']}")

    def finish(self, started, expect="done"):
        """Runs every job, and returns the call's answer together with its job's."""
        drain()
        job = self.job(started)
        assert job["state"] == expect, job
        return job | started


def _checked(response, expect):
    assert response.status_code == expect, response.content
    if expect >= 400:
        assert isinstance(response.json()["detail"], str)
    return response.json()


@dataclass
class Site:
    """One project, and a site admin to fill it."""

    admin: Caller
    project: int
    model_file: bytes

    def member(self, name, role=1):
        return Caller(name, project=self.project, role=role)

    def add_model(self, content=None, expect="done", **fields):
        path = f"/projects/{self.project}/models"
        started = self.admin.upload(path, content or self.model_file, "model.onnx", **fields)
        return self.admin.finish(started, expect)

    def send_pool(self, content, **fields):
        return self.admin.upload(f"/projects/{self.project}/pools", content, "pool.zip", **fields)

    def add_pool(self, content, expect="done", **fields):
        return self.admin.finish(self.send_pool(content, **fields), expect)

    def send_labels(self, pool, labels):
        return self.admin.upload(f"/pools/{pool}/labels", label_file(labels), "labels.csv")

    def import_labels(self, pool, labels, expect="done"):
        return self.admin.finish(self.send_labels(pool, labels), expect)

    def send_queue(self, images=12, *, model=None, pool=None, **options):
        """`images` is a count, or arrays by file name. DeepGini and no audits unless asked."""
        if isinstance(images, int):
            images = {f"{n:04}.png": each for n, each in enumerate(random_images(images))}
        options = {"method": "deepgini", "audit_share": 0} | options
        model, pool = model or self.add_model()["id"], pool or self.add_pool(archive(images))["id"]
        started = self.admin.post("/queues", model=model, pool=pool, **options)
        logits = logits_of(self.model_file, np.array(list(images.values())))
        return Desk(self.admin, started, model, pool, dict(zip(images, logits, strict=True)))

    def add_queue(self, *arguments, **options):
        desk = self.send_queue(*arguments, **options)
        self.admin.finish(desk.started)
        return desk


@dataclass
class Desk:
    """A queue as one caller sees it."""

    caller: Caller
    started: dict
    model: int
    pool: int
    logits: dict

    @property
    def id(self):
        return self.started["id"]

    @cached_property
    def predicted(self):
        return {name: CLASSES[each.argmax()] for name, each in self.logits.items()}

    @cached_property
    def truth(self):
        """Every third image is a bug."""
        pairs = enumerate(self.predicted.items())
        return {name: each if n % 3 else other_class(each) for n, (name, each) in pairs}

    def is_bug(self, name):
        return self.truth[name] != self.predicted[name]

    def of(self, caller):
        return Desk(caller, self.started, self.model, self.pool, self.logits)

    def get(self, route="", **options):
        return self.caller.get(f"/queues/{self.id}{route}", **options)

    def post(self, route, **body):
        return self.caller.post(f"/queues/{self.id}{route}", **body)

    def claim(self, count=1, **body):
        return self.post("/claim", count=count, **body)["items"]

    def answer(self, item, label=None, **body):
        """With the true class, unless told another or an outcome."""
        if "outcome" not in body:
            body["label"] = label or self.truth[item["file_name"]]
        return self.post("/labels", item=item["id"], **body)

    def undo(self, item, **body):
        return self.post("/undo", item=item["id"], **body)

    def label(self, count):
        """Answers up to `count` images truly, and returns their names in the order served."""
        served = []
        while len(served) < count and (items := self.claim(min(10, count - len(served)))):
            for item in items:
                self.answer(item)
            served += names(items)
        return served

    def retrain(self):
        return self.caller.finish(self.post("/retrain"))

    def metrics(self):
        return self.get("/metrics")

    def export(self):
        response = self.caller.http.get(f"/api/v1/queues/{self.id}/export.csv")
        assert response.status_code == 200
        return list(csv.DictReader(io.StringIO(response.getvalue().decode(), newline="")))

    def exported_labels(self):
        return {row["file_name"]: row["label"] for row in self.export()}


def names(items):
    return [item["file_name"] for item in items]


def active_jobs():
    return Job.objects.filter(state__in=Job.ACTIVE)
