"""Throwaway installs on loopback, and a client that costs little beside what it times."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests import live, servers

CACHE = Path(__file__).resolve().parents[1] / ".cache"
HOST = "127.0.0.1"
DATABASES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}


class Caller:
    """One connection, kept open as a browser's is."""

    def __init__(self, port: int, headers: Mapping[str, str], prefix: str = "") -> None:
        self._connection = http.client.HTTPConnection(HOST, port, timeout=300)
        self._headers, self._prefix = {"Content-Type": "application/json", **headers}, prefix

    @classmethod
    def of_api(cls, port: int, token: str) -> "Caller":
        return cls(port, {"Authorization": f"Bearer {token}"}, "/api/v1")

    def open(self, method: str, path: str, body: object = None) -> http.client.HTTPResponse:
        data = None if body is None else json.dumps(body).encode()
        self._connection.request(method, self._prefix + path, data, self._headers)
        response = self._connection.getresponse()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path}: {response.status} {response.read()[:300]!r}")
        return response

    def get(self, path: str) -> Any:
        return json.load(self.open("GET", path))

    def post(self, path: str, **body: object) -> Any:
        return json.load(self.open("POST", path, body))

    def close(self) -> None:
        """The next request connects again."""
        self._connection.close()


@dataclass(frozen=True)
class Install:
    """A seeded one. Its project, model, pool and queue all have the id 1."""

    annotator: Caller
    lead: Caller
    browser: Caller  # the lead's
    process_id: int


@contextlib.contextmanager
def empty(database: str) -> Iterator[tuple[Path, dict[str, str]]]:
    """A folder, and the environment of an install in it, whatever this one's own says."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="labelapp-team-")))
        environment = dict.fromkeys(("DATABASE_URL", "CELERY_BROKER_URL", "LABELAPP_S3_BUCKET"), "")
        if database == "postgresql":
            environment["DATABASE_URL"] = stack.enter_context(servers.postgresql(durable=True))
        yield folder, environment | {"LABELAPP_DATA_DIR": str(folder / "data")}


@contextlib.contextmanager
def seeded(database: str, images: int, labels: int, *, workers: bool = False) -> Iterator[Install]:
    """Its queue has no signals, so with `workers` it is told never to retrain."""
    with empty(database) as (folder, environment), contextlib.ExitStack() as stack:
        seeding = [sys.executable, "-m", "benchmarks.team.seeding", str(images), str(labels)]
        keys = json.loads(subprocess.check_output(seeding, env=os.environ | environment))
        if workers:
            never = {
                "LABELAPP_RETRAIN_EVERY_LABELS": "0",
                "LABELAPP_RETRAIN_EVERY_SECONDS": "1000000",
            }
            server = stack.enter_context(live.Server(folder, **environment, **never))
            port, process = server.port, server.process
        else:
            port = live.free_port()
            web = [sys.executable, "-m", "labelapp.ops.serving.web", HOST, str(port)]
            process = stack.enter_context(listening(web, port, os.environ | environment))
        yield Install(
            Caller.of_api(port, keys["annotator"]),
            Caller.of_api(port, keys["lead"]),
            Caller(port, {"Cookie": keys["cookie"]}),
            process.pid,
        )


@contextlib.contextmanager
def listening(
    command: list[str], port: int, environment: Mapping[str, str], folder: Path | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a server until the block ends."""
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True
        )
        try:
            while not _is_open(port):
                if process.poll() is not None:
                    raise SystemExit(f"{command[0]} stopped:\n{Path(log.name).read_text()}")
                time.sleep(0.2)
            yield process
        finally:
            process.terminate()
            process.wait()


def _is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
