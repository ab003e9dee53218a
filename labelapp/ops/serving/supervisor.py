"""Keeps child processes running, and ends them all."""

import contextlib
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import psutil

logger = logging.getLogger(__name__)

RESTART_AFTER_SECONDS = 2
_YIELDING_NICENESS = 15


@dataclass
class _Child:
    name: str
    arguments: Sequence[str]
    environment: Mapping[str, str]
    restarts: bool
    yields: bool
    process: subprocess.Popen[bytes]
    started: float = field(default_factory=time.monotonic)
    # Remembered while it lives: once it is dead, its orphans cannot be told from other processes.
    descendants: set[psutil.Process] = field(default_factory=set)

    def note_descendants(self) -> None:
        if self.process.poll() is None:
            with contextlib.suppress(psutil.Error):
                self.descendants = set(psutil.Process(self.process.pid).children(recursive=True))

    def kill(self) -> None:
        """Without warning: all state is in the database, and a job resumes where it stopped."""
        self.note_descendants()
        self.process.kill()
        self.process.wait()
        for descendant in self.descendants:
            with contextlib.suppress(psutil.Error):
                descendant.kill()


class Supervisor:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._children: dict[str, _Child] = {}
        self._stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, lambda *_: self._stopping.set())

    def start(
        self,
        name: str,
        *arguments: str,
        environment: Mapping[str, str] | None = None,
        restarts: bool = True,
        yields: bool = False,
    ) -> subprocess.Popen[bytes]:
        """Run `python -m ARGUMENTS`, with `environment` on top of the common one.

        One that `yields` gets the processor after the others.
        """
        environment = {**self._environment, **(environment or {})}
        process = subprocess.Popen(
            [sys.executable, "-m", *arguments], env=environment, stdin=subprocess.DEVNULL
        )
        if yields:
            with contextlib.suppress(ProcessLookupError):
                os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + _YIELDING_NICENESS)
        self._children[name] = _Child(name, arguments, environment, restarts, yields, process)
        return process

    def tick(self, seconds: float) -> bool:
        """Wait, and restart what has died. False once a signal has asked to stop."""
        if self._stopping.wait(seconds):
            return False
        for child in list(self._children.values()):
            child.note_descendants()
            rested = time.monotonic() - child.started > RESTART_AFTER_SECONDS
            if child.restarts and rested and child.process.poll() is not None:
                logger.error("The %s ended (%s): restarting", child.name, child.process.returncode)
                child.kill()
                self.start(
                    child.name, *child.arguments, environment=child.environment, yields=child.yields
                )
        return True

    def stop(self) -> None:
        for child in self._children.values():
            child.kill()
