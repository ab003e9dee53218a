"""Measures a new install of the tree that it is run in, and prints the figures as JSON."""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from benchmarks.camera import pages
from tests.live import Server

_POLL_SECONDS = 2  # Asking costs the server processor time too.
_ENCODER = "facebook/dinov2-small"


class Site:
    def __init__(self, server: Server, model: Path) -> None:
        self._server, self._model, self.api = server, model, server.client()

    def new_project(self) -> tuple[int, int]:
        """With its model's id. No image or signal crosses projects."""
        spec = self._model.with_suffix(".json").read_text()
        project = self.api.post("/projects", name="Camera", classes=json.loads(spec)["classes"])
        model = self.api.upload(f"/projects/{project['id']}/models", self._model, spec=spec)
        self._wait_for_jobs(project["id"])
        return project["id"], model["id"]

    def score(self, pool_file: Path) -> tuple[int, float, float]:
        """A default queue's id, with the processor seconds of its import and of all its jobs."""
        project, model = self.new_project()
        pool, importing = self._timed(
            project, lambda: self.api.upload(f"/projects/{project}/pools", pool_file)
        )
        queue, scoring = self._timed(
            project, lambda: self.api.post("/queues", model=model, pool=pool)
        )
        return queue, importing, scoring

    def desk_image(self, queue: int) -> tuple[float, float]:
        """Its megabytes, and the processor seconds that a second request takes."""
        [item] = self.api.post(f"/queues/{queue}/claim", count=1)["items"]
        address = item.get("preview_url", item["image_url"]).partition("/api/v1")[2]
        size, before = len(self.api.get(address)), self._processor_seconds()
        self.api.get(address)
        return size / 1e6, self._processor_seconds() - before

    def _timed(self, project: int, start: Callable[[], Any]) -> tuple[int, float]:
        before, started = self._processor_seconds(), start()
        self._wait_for_jobs(project)
        return started["id"], self._processor_seconds() - before

    def _wait_for_jobs(self, project: int) -> None:
        while True:
            time.sleep(_POLL_SECONDS)
            jobs = self.api.get(f"/projects/{project}/jobs")["items"]
            assert not any(job["error"] or job["warnings"] for job in jobs), jobs
            if all(job["state"] == "done" for job in jobs):
                return

    def _processor_seconds(self) -> float:
        """Of the server and its workers, including processes that have ended."""
        main = psutil.Process(self._server.process.pid)
        return sum(sum(each.cpu_times()[:4]) for each in [main, *main.children(recursive=True)])


def measure(model: Path, large: Path, small: Path, heic: Path) -> dict[str, float]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder), LABELAPP_ENCODER=_ENCODER) as server,
    ):
        site = Site(server, model)
        heic_queue, _, _ = site.score(heic)  # First, so that no timed job loads a library.
        heic_size, heic_again = site.desk_image(heic_queue)
        queue, importing, scoring = site.score(large)
        return {
            "Scoring a default queue, CPU s": scoring,
            "The same at 512 pixels, CPU s": site.score(small)[2],
            "Import, CPU s": importing,
            **pages.measure(server, queue),
            "One desk image from a HEIC, MB": heic_size,
            "Asking for it again, CPU s": heic_again,
        }


if __name__ == "__main__":
    print(json.dumps(measure(*map(Path, sys.argv[1:]))))
