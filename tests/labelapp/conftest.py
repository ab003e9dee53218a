import os
import random
from unittest import mock
from urllib.parse import urlsplit

import pytest
from django.contrib.contenttypes.management import create_contenttypes
from django.db import connection
from django.db.models.signals import post_migrate
from django.test import TransactionTestCase

from labelapp.celery import app
from labelapp.core.labeling import audits, claiming
from labelapp.workflows.scoring import retraining
from prioritization import loop
from tests import servers
from tests.labelapp.features.sources.folders import picture, write
from tests.labelapp.file_guard import _no_file_work_in_transactions  # noqa: F401
from tests.labelapp.helpers import CLASSES, Caller, Site, commit_without_waiting
from tests.labelapp.snapshots import Once
from tests.models import write_onnx_classifier

# The app uses neither table, and Django would fill both again after every test.
post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
post_migrate.disconnect(create_contenttypes)


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """On PostgreSQL, each test process has a server of its own."""
    if connection.vendor != "postgresql":
        yield
        return
    # Emptying the tables after a test is several times faster this way than by TRUNCATE.
    connection.ops.sql_flush = lambda style, tables, **_: [
        "; ".join(f'DELETE FROM "{table}"' for table in tables)
    ]
    # A new connection would read the catalogue again for each test.
    TransactionTestCase._should_reload_connections = lambda _: False
    with servers.postgresql() as url:
        connection.settings_dict["PORT"] = urlsplit(url).port
        yield


@pytest.fixture(scope="session")
def django_db_keepdb():
    """PostgreSQL's goes with its server, and cannot be dropped while a thread is connected."""
    return connection.vendor == "postgresql"


@pytest.fixture(scope="session")
def model_file(tmp_path_factory):
    return write_onnx_classifier(tmp_path_factory.mktemp("model") / "model.onnx").read_bytes()


@pytest.fixture(scope="session")
def camera_folder(tmp_path_factory):
    """With one image, and one file that is none."""
    folder = tmp_path_factory.mktemp("camera")
    write(folder, {"a.png": picture(99), "b.png": b"x"})
    return str(folder)


@pytest.fixture
def sent(monkeypatch):
    """The task and the ids of each message. Tests run the steps themselves, with `drain`."""
    messages = []
    monkeypatch.setattr(app, "send_task", lambda name, kwargs, **_: messages.append((name, kwargs)))
    return messages


@pytest.fixture
def empty_site(transactional_db, settings, tmp_path, sent, monkeypatch):
    """Real commits, as files are deleted on commit; small chunks; repeatable audits."""
    settings.MEDIA_ROOT = tmp_path / "files"
    settings.CHUNK_IMAGES = 64
    # Waiting for the disk would be most of a test's time.
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    commit_without_waiting()
    chance = random.Random(0)
    monkeypatch.setattr(claiming, "_chance", chance)
    monkeypatch.setattr(audits, "_chance", chance)
    once = Once(monkeypatch, settings, usual_stand_ins=[os.fsync, app.send_task])
    with connection.execute_wrapper(once.note_write):
        yield once


@pytest.fixture
def once(empty_site):
    return empty_site


@pytest.fixture
def site(once, model_file):
    def build():
        admin = Caller("admin", is_site_admin=True)
        return Site(admin, admin.post("/projects", name="Pets", classes=CLASSES)["id"], model_file)

    return once(build)


@pytest.fixture
def pooled(site):
    """The site, reached through the real PgBouncer from here on."""
    if connection.vendor != "postgresql":
        pytest.skip("for the run on PostgreSQL")
    with (
        servers.pgbouncer(connection.settings_dict["PORT"]) as port,
        mock.patch.dict(connection.settings_dict, PORT=port),
    ):
        connection.close()
        yield site
        connection.close()


@pytest.fixture
def desk(site, once):
    return once(site.add_queue)


@pytest.fixture
def ann(site, desk):
    return desk.of(site.member("ann"))


@pytest.fixture
def bob(site, desk):
    return desk.of(site.member("bob"))


@pytest.fixture
def ranked_with(monkeypatch):
    """The signals of the pool and of the reference set that the latest ranking was given."""
    seen = {}

    def rank(method, signals, labels, *, reference, **options):
        seen.update(pool=signals, reference=reference and reference[0])
        return loop.rank(method, signals, labels, reference=reference, **options)

    monkeypatch.setattr(retraining, "rank", rank)
    return seen
