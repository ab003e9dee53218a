"""`serve --no-workers`, and workers that `worker` starts."""

import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from django.core.management import CommandError, call_command

from labelapp.ops.serving import supervisor
from labelapp.ops.serving.processes import CELERY
from labelapp.tasks import startup
from tests.labelapp.helpers import CLASSES, npz
from tests.live import Server, is_gone, wait_for
from tests.models import random_images


def test_a_worker_waits_for_the_tables_and_outlives_the_server(tmp_path):
    np.savez(tmp_path / "pool.npz", images=random_images(3))
    server, log = Server(tmp_path, flags=["--no-workers"]), tmp_path / "workers.log"
    with server.worker("inference", "--threads", "3") as worker:
        wait_for(lambda: "Waiting for `serve`" in log.read_text())
        with server:
            admin = server.client()
            project = admin.post("/projects", name="Pets", classes=CLASSES)["id"]
            admin.finish(admin.upload(f"/projects/{project}/pools", tmp_path / "pool.npz"))
            [listed] = admin.get("/workers")["workers"]
            assert listed["name"] in log.read_text()
        children = psutil.Process(worker.pid).children(recursive=True)
        assert {child.environ()["OMP_NUM_THREADS"] for child in children} == {"3"}
    assert worker.returncode == 0
    wait_for(lambda: all(map(is_gone, children)), what="the worker's processes to end")
    assert "Traceback" not in log.read_text() + server.log


def test_a_worker_without_a_lane_refuses_to_start_and_says_why(tmp_path):
    environment = Server(tmp_path).environment | {"CELERY_SKIP_CHECKS": "1"}
    command = [sys.executable, "-m", *CELERY, "worker"]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert (ended.returncode, "-Q inference" in ended.stderr) == (1, True), ended.stderr


@pytest.mark.parametrize(
    ("lanes", "pool", "advice"),
    [(["ranking", "verifying"], "prefork", "XGBoost"), (["ranking"], "solo", "without --pool")],
)
def test_a_worker_that_could_crash_or_run_without_limits_is_refused(
    monkeypatch, lanes, pool, advice
):
    monkeypatch.setattr(startup, "_lanes", lambda: lanes)
    with pytest.raises(SystemExit, match=advice):
        startup.check_worker(SimpleNamespace(pool_cls=pool))


def test_a_worker_without_the_servers_files_refuses_to_start(site, settings, monkeypatch):
    monkeypatch.setattr(supervisor.signal, "signal", lambda *_: None)
    monkeypatch.setattr(supervisor.Supervisor, "start", None)
    monkeypatch.setattr("labelapp.ops.management.commands.worker.is_migrated", lambda: True)
    site.add_pool(npz(random_images(3)))
    shutil.rmtree(settings.MEDIA_ROOT)
    with pytest.raises(CommandError, match="LABELAPP_S3_"):
        call_command("worker", "inference")
