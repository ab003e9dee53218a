"""How `serve` and `worker` start their children."""

import argparse
import contextlib
import os
import secrets
import socket
from collections.abc import Iterator

from django.conf import settings
from django.core.management.base import CommandError

from labelapp.core.jobs import devices
from labelapp.core.jobs.models import Lane
from labelapp.core.jobs.services import release_held_steps
from labelapp.ops.serving.supervisor import Supervisor

CELERY = ("celery", "--quiet", "--app", "labelapp.celery")
# ONNX Runtime follows torch, and XGBoost, Arrow and decoding follow the first.
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class Processes(Supervisor):
    def __init__(self, **defaults: str) -> None:
        """`defaults` are for environment variables that are not set."""
        super().__init__(defaults | _environment())
        self.workers: list[str] = []

    def start_worker(self, lane: str, threads: int | None = None) -> str:
        """Returns its name. Containers may share a host name and a process id, so it is drawn."""
        if lane != Lane.RANKING and (problem := devices.problem()):
            raise CommandError(problem)
        name = f"{lane}@{socket.gethostname()}-{secrets.token_hex(3)}"
        self.workers.append(name)
        self.start(
            f"worker {name}",
            *(*CELERY, "worker", "--queues", lane, "--hostname", name),
            *("--without-mingle", "--without-gossip"),  # Workers have nothing to tell each other.
            environment=dict.fromkeys(_THREAD_VARIABLES, str(threads)) if threads else {},
            yields=True,  # People wait for the web server, and nobody for one chunk.
        )
        return name


@contextlib.contextmanager
def supervised(**defaults: str) -> Iterator[Processes]:
    """At the end, the steps that these workers held are free for any other at once."""
    processes = Processes(**defaults)
    try:
        yield processes
    finally:
        processes.stop()
    release_held_steps(processes.workers)


def count(text: str) -> int:
    """The type of a flag."""
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"must be a whole number above 0, not {text!r}")
    return int(text)


def _environment() -> dict[str, str]:
    return {
        # Celery warns about root because of pickled messages, which these workers refuse.
        "PYTHONWARNINGS": "ignore:::celery.platforms",
        # Spinning OpenMP threads slow scoring severalfold when another process needs a core.
        "OMP_WAIT_POLICY": "PASSIVE",
        # `serve` runs Django's checks, which would take each worker process seconds.
        "CELERY_SKIP_CHECKS": "1",
        **os.environ,
        "LABELAPP_DATA_DIR": str(settings.DATA_DIR),
        # `python -m` then finds this copy of the code, from any folder.
        "PYTHONPATH": os.pathsep.join(
            filter(None, [str(settings.PACKAGE_DIR.parent), os.environ.get("PYTHONPATH")])
        ),
    }
