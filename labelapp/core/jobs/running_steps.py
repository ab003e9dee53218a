"""How a pool process tells its worker's main process which step it is running.

It writes a file, since a step's row goes when its job is cancelled, and the step may hang on.
"""

import contextlib
import itertools
import json
import logging
import os
import time
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from django.conf import settings

from labelapp.core.jobs.models import Step

logger = logging.getLogger(__name__)

_PREFIX = "LABELAPP_RUNNING_STEP_PREFIX"  # in the environment, which pool processes inherit
_steps_begun = itertools.count()


@dataclass(frozen=True)
class RunningStep:
    pid: int
    step_id: int
    owner: str
    lane: str
    is_first: bool  # in its process, so all the memory held there is its own
    since: float  # when it began or last reported progress, by the machine's monotonic clock
    extra_seconds: int

    @classmethod
    def of(cls, step: Step, pid: int, *, is_first: bool) -> Self:
        owner, now = str(step.owner), time.monotonic()
        return cls(pid, step.pk, owner, step.lane, is_first, now, step.extra_seconds)


def start_recording() -> None:
    """In the main process, before it has children."""
    os.environ[_PREFIX] = f"step-{uuid.uuid4().hex}"


def of_process(pid: int) -> RunningStep | None:
    return _read(_path_of(pid)) if _PREFIX in os.environ else None


def of_this_worker() -> list[RunningStep]:
    paths = settings.FILE_UPLOAD_TEMP_DIR.glob(f"{os.environ[_PREFIX]}-*.json")
    return [running for path in paths if (running := _read(path))]


@contextlib.contextmanager
def recorded(step: Step) -> Iterator[None]:
    if _PREFIX not in os.environ:
        yield
        return
    _write(RunningStep.of(step, os.getpid(), is_first=next(_steps_begun) == 0))
    try:
        yield
    finally:
        forget(os.getpid())


def restart_clock() -> None:
    if running := of_process(os.getpid()):
        _write(replace(running, since=time.monotonic()))


def forget(pid: int) -> None:
    _path_of(pid).unlink(missing_ok=True)


def _path_of(pid: int) -> Path:
    return settings.FILE_UPLOAD_TEMP_DIR / f"{os.environ[_PREFIX]}-{pid}.json"


def _read(path: Path) -> RunningStep | None:
    try:
        return RunningStep(**json.loads(path.read_text()))
    except FileNotFoundError:
        return None


def _write(running: RunningStep) -> None:
    path = _path_of(running.pid)
    try:
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(asdict(running)))
        draft.replace(path)
    except OSError:  # On a full disk, the step may be the clean-up that makes room.
        logger.exception("Step %s may run without its limits, and lose its lease", running.step_id)
