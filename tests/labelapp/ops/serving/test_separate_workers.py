"""`serve --no-workers`, and workers that `worker` starts."""

import shutil

import numpy as np
import psutil
import pytest
from django.core.management import CommandError, call_command

from labelapp.core.jobs import presence
from labelapp.core.jobs.services import wake
from labelapp.ops.serving import supervisor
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


def test_every_live_worker_of_a_lane_gets_a_message_of_its_own(empty_site, woken):
    for name in ("inference@a", "inference@b", "ranking@a"):
        presence.check_in(name, [name.partition("@")[0]])
    wake("inference")
    assert sorted(queue.routing_key for queue in woken) == ["inference@a", "inference@b"]


def test_a_worker_without_the_servers_files_refuses_to_start(site, settings, monkeypatch):
    monkeypatch.setattr(supervisor.signal, "signal", lambda *_: None)
    monkeypatch.setattr(supervisor.Supervisor, "start", None)
    monkeypatch.setattr("labelapp.ops.management.commands.worker.is_migrated", lambda: True)
    site.add_pool(npz(random_images(3)))
    shutil.rmtree(settings.MEDIA_ROOT)
    with pytest.raises(CommandError, match="LABELAPP_S3_"):
        call_command("worker", "inference")
