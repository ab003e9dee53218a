"""The two ways to run the product, each with real processes that a test can hold, kill and ask."""

import contextlib
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
from functools import cached_property

import psutil
import psycopg

from labelapp.ops.serving.processes import CELERY
from tests import servers
from tests.faults import gates
from tests.live import Server, free_port, is_gone, wait_for
from tests.needs import ROOT


class Install(Server):
    """`serve`, on SQLite and the embedded broker. It retrains only when asked."""

    def __init__(self, folder, **environment):
        self.folder = folder
        (folder / "gates").mkdir()
        defaults = {
            "DJANGO_SETTINGS_MODULE": "tests.faults.settings",
            "PYTHONPATH": str(ROOT),
            "OMP_NUM_THREADS": "1",
            gates.FOLDER: str(folder / "gates"),
            "LABELAPP_LOG_FORMAT": "json",
            "LABELAPP_CHUNK_IMAGES": "32",
            "LABELAPP_JOB_LEASE_SECONDS": "4",
            "LABELAPP_RETRAIN_EVERY_LABELS": "0",
            "LABELAPP_RETRAIN_EVERY_SECONDS": "100000",
        }
        super().__init__(folder, **defaults | environment)

    @cached_property
    def admin(self):
        return self.client()

    def gate(self, table, **terms):
        return gates.Gate(self.folder / "gates", table, **terms)

    def rows(self, sql):
        """Straight from the database."""
        with contextlib.closing(self._connect()) as connection:
            return connection.execute(sql).fetchall()

    def _connect(self):
        return sqlite3.connect(self.data_dir / "labelapp.sqlite3", timeout=60)

    def wait_until_idle(self):
        wait_for(lambda: not self.rows("SELECT id FROM jobs_step"), 300, "the jobs to end")

    def steps_begun(self, job):
        """A log record for each time that a worker began one of the job's steps."""
        lines = (line for line in self.log.split("\n")[:-1] if '"Running ' in line)
        return [record for record in map(json.loads, lines) if record["job_id"] == job]

    def kill_web_server(self):
        """And sees that another is on its way."""
        kill(*self.processes("serving.web"))

    def kill_everything(self):
        """And starts it again."""
        doomed = self.processes()
        self.stop(signal.SIGKILL)
        wait_for(lambda: all(map(is_gone, doomed)))
        self.start()


class TeamInstall(Install):
    """Each process on its own, as on several machines, on PostgreSQL, Redis and S3."""

    def __enter__(self):
        self._running = {}
        with contextlib.ExitStack() as stack:
            self.postgresql = stack.enter_context(servers.PostgreSQL())
            self.redis = stack.enter_context(servers.Redis(free_port()))
            self.environment |= stack.enter_context(servers.s3()) | {
                "DATABASE_URL": self.postgresql.url,
                "CELERY_BROKER_URL": self.redis.url,
                "CELERY_SKIP_CHECKS": "1",
                "PYTHONWARNINGS": "ignore:::celery.platforms",
            }
            stack.callback(self.stop)
            self._make_tables()
            self.start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    def start(self, *names):
        """Those that are not running, of "web", "beat", "LANE" and "LANE-ANYTHING"."""
        for name in names or ("web", "inference", "ranking"):
            if name not in self._running:
                with self.log_file.open("a") as log:
                    self._running[name] = subprocess.Popen(
                        [sys.executable, "-m", *self._arguments(name)],
                        env=self.environment,
                        stdout=log,
                        stderr=log,
                        start_new_session=True,
                    )
        if not names:
            wait_for(self._is_listening, 600, "the web server")

    def stop(self, *names):
        """By SIGKILL. Without names, all of them."""
        leaders = [self._running.pop(name) for name in names or list(self._running)]
        for leader in leaders:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(leader.pid, signal.SIGKILL)
        for leader in leaders:
            leader.wait()

    def ended_on_their_own(self):
        return [name for name, leader in self._running.items() if leader.poll() is not None]

    def name_of(self, process):
        group = os.getpgid(process.pid)
        return next(name for name, leader in self._running.items() if leader.pid == group)

    def manage(self, *arguments):
        command = [sys.executable, ROOT / "manage.py", *map(str, arguments)]
        return subprocess.check_output(command, env=self.environment, text=True)

    def celery(self, *arguments):
        command = [sys.executable, "-m", "celery", "--app", "labelapp.celery", *arguments]
        return subprocess.check_output(command, env=self.environment, text=True)

    @contextlib.contextmanager
    def flower(self, port):
        flags = ["--address=127.0.0.1", f"--port={port}"]
        environment = self.environment | {"FLOWER_UNAUTHENTICATED_API": "true"}
        command = [sys.executable, "-m", *CELERY, "flower", *flags]
        with subprocess.Popen(command, env=environment) as process:
            try:
                yield
            finally:
                process.kill()

    def kill_web_server(self):
        self.stop("web")
        self.start("web")

    def kill_everything(self):
        self.stop()
        with self.postgresql.down(), self.redis.down():
            pass
        self.start()

    def _make_tables(self):
        assert self.admin  # as the first command does

    def _connect(self):
        return psycopg.connect(self.postgresql.url)

    def _arguments(self, name):
        if name == "web":
            return ["labelapp.ops.serving.web", "127.0.0.1", str(self.port)]
        if name == "beat":
            return [*CELERY, "beat"]
        lane = name.partition("-")[0]
        return [
            *CELERY,
            "worker",
            f"--queues={lane}",
            f"--hostname={name}@tests",
        ]

    def _is_listening(self):
        assert self._running["web"].poll() is None, self.log
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def kill(*processes):
    assert processes
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    wait_for(lambda: all(map(is_gone, processes)))
