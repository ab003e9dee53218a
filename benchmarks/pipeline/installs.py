"""A new install, and what a program does on it."""

import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import psutil

from benchmarks.pipeline.inputs import Inputs
from labelapp_client import Client
from labelapp_client.replies import Created
from tests.live import Server

_PATIENCE_SECONDS = 6 * 3600


class Site:
    def __init__(self, server: Server, inputs: Inputs) -> None:
        self.server, self._inputs, self.api = server, inputs, server.client()
        self.client = Client(server.url, token=self.api.token)

    def new_project(self) -> int:
        """Nothing crosses projects, so its images are stored and scored anew."""
        return self.client.create_project("Benchmark", self._inputs.spec["classes"]).id

    def send_model(self, project: int) -> Created:
        return self.client.upload_model(project, self._inputs.model, spec=self._inputs.spec)

    def send_pool(self, project: int, count: int) -> Created:
        return self.client.upload_pool(project, self._inputs.pool(count))

    def ended_at(self, started: Created) -> float:
        """By the job's own clock, so that asking seldom adds neither load nor delay."""
        self.client.wait(started, timeout=_PATIENCE_SECONDS)
        return datetime.fromisoformat(self.api.get(f"/jobs/{started.job}")["ended_at"]).timestamp()

    def wait_for_idle_workers(self, count: int) -> None:
        def are_idle() -> bool:
            workers = self.api.get("/workers")["workers"]
            return sum(each["is_live"] and not each["is_busy"] for each in workers) == count

        def cpu_seconds() -> float:
            return sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(True))

        def are_quiet() -> bool:
            before = cpu_seconds()
            time.sleep(1)
            return cpu_seconds() - before < 0.1

        wait_until(are_idle, 0.5)
        wait_until(are_quiet, 0)  # A worker checks in while its processes are still starting.


@contextlib.contextmanager
def new_site(inputs: Inputs, *flags: str) -> Iterator[Site]:
    with (
        tempfile.TemporaryDirectory(dir=inputs.folder) as folder,
        Server(Path(folder), flags=flags) as server,
    ):
        site = Site(server, inputs)
        with site.client:
            yield site
        assert "Traceback" not in server.log, server.log


def wait_until(check: Callable[[], Any], pause: float) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not check():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(pause)


def verdict(is_met: bool) -> str:
    return "met" if is_met else "missed"
