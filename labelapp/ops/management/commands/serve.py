import contextlib
import os
import tempfile
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from labelapp.core.accounts.models import User
from labelapp.core.jobs.models import Lane
from labelapp.core.projects.models import Project, Role
from labelapp.features.people.invitations import invite
from labelapp.ops.serving import addresses
from labelapp.ops.serving.database import migrate
from labelapp.ops.serving.processes import CELERY, Processes, count, supervised
from prioritization.images.cores import core_count


class Command(BaseCommand):
    help = "Migrate, then run the web server, the workers and beat until Ctrl-C."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
        parser.add_argument("--data-dir", help="the folder for the database and all files")
        parser.add_argument("--no-demo", action="store_true", help="make no demo project")
        parser.add_argument(
            "--web-processes",
            type=count,
            metavar="N",
            help="default: one for each core, up to 4 on PostgreSQL and 2 on SQLite",
        )
        workers = parser.add_mutually_exclusive_group()
        workers.add_argument(
            "--inference-workers", type=count, default=1, metavar="N", help="default: %(default)s"
        )
        workers.add_argument(
            "--no-workers", action="store_true", help="start none: `worker` starts each"
        )

    def handle(self, *, host: str, port: int, no_demo: bool, **options: Any) -> None:
        addresses.check_is_free(host, port)
        migrate()
        wants_demo = not (no_demo or User.objects.exists() or Project.objects.exists())
        with (
            _shared_counters() as counters,
            supervised(LABELAPP_ALLOWED_HOSTS=_allowed_hosts(host)) as processes,
        ):
            arguments = host, str(port), str(options["web_processes"] or 0)
            web = processes.start(
                "web server", "labelapp.ops.serving.web", *arguments, environment=counters
            )
            if not options["no_workers"]:
                _start_workers(processes, options["inference_workers"])
            processes.start("scheduler", *CELERY, "beat")
            while processes.tick(0.2) and not addresses.is_listening(web.pid):
                if web.poll() is not None:
                    raise CommandError("The web server could not start. The cause is above.")
            if wants_demo:
                self._say("Making a demo project...")
                demo = processes.start("demo", "labelapp", "demo", restarts=False)
                while demo.poll() is None and processes.tick(0.2):
                    pass
            if processes.tick(0):
                self._greet(host, port)
            while processes.tick(1):
                pass

    def _greet(self, host: str, port: int) -> None:
        name = addresses.reachable(host)
        local = f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
        address = settings.PUBLIC_URL or local
        self._say(f"\nActGraph Labeler is at {address}/  (Ctrl-C stops it)")
        self._say(f"Its data is in {settings.DATA_DIR}")
        if not User.objects.filter(is_superuser=True).exclude(password__startswith="!").exists():
            self._say(f"Make the first account, once, at {address}{invite(None, Role.ADMIN)}")

    def _say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()


def _start_workers(processes: Processes, inference_workers: int) -> None:
    threads = max(1, core_count() // inference_workers) if inference_workers > 1 else None
    for _ in range(inference_workers):
        processes.start_worker(Lane.INFERENCE, threads)
    processes.start_worker(Lane.RANKING)
    processes.start_worker(Lane.VERIFYING)


def _allowed_hosts(host: str) -> str:
    takes_any_name = addresses.reachable(host) != host and not settings.PUBLIC_URL
    return "*" if takes_any_name else ",".join([*settings.ALLOWED_HOSTS, host, f"[{host}]"])


@contextlib.contextmanager
def _shared_counters() -> Iterator[dict[str, str]]:
    """The environment in which web processes count requests together, for /metrics."""
    if not settings.METRICS_TOKEN:
        yield {}
        return
    # Not in the data folder: a process dies when it counts in a mapped file on a full disk.
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="labelapp-metrics-", dir=memory) as folder:
        yield {"PROMETHEUS_MULTIPROC_DIR": folder}
