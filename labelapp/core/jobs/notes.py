"""How a process that runs steps tells its worker's main process which step it is in.

A note is a file, since a step's row goes when its job is cancelled, and the step may hang on.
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

_PREFIX = "LABELAPP_NOTE_PREFIX"  # in the environment, which the worker's children inherit
_steps_begun = itertools.count()


@dataclass(frozen=True)
class Note:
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


def ask_for_notes() -> None:
    """In the main process, before it has children."""
    os.environ[_PREFIX] = f"step-{uuid.uuid4().hex}"


def path_of(pid: int) -> Path:
    return settings.FILE_UPLOAD_TEMP_DIR / f"{os.environ[_PREFIX]}-{pid}.json"


def read(path: Path) -> Note | None:
    try:
        return Note(**json.loads(path.read_text()))
    except FileNotFoundError:
        return None


def of_children() -> list[Note]:
    paths = settings.FILE_UPLOAD_TEMP_DIR.glob(f"{os.environ[_PREFIX]}-*.json")
    return [note for path in paths if (note := read(path))]


@contextlib.contextmanager
def posted(step: Step) -> Iterator[None]:
    if _PREFIX not in os.environ:
        yield
        return
    _write(Note.of(step, os.getpid(), is_first=next(_steps_begun) == 0))
    try:
        yield
    finally:
        path_of(os.getpid()).unlink(missing_ok=True)


def own() -> Note | None:
    return read(path_of(os.getpid())) if _PREFIX in os.environ else None


def restart_clock() -> None:
    if note := own():
        _write(replace(note, since=time.monotonic()))


def _write(note: Note) -> None:
    path = path_of(note.pid)
    try:
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(asdict(note)))
        draft.replace(path)
    except OSError:  # On a full disk, the step may be the clean-up that makes room.
        logger.exception("Step %s may run without its limits", note.step_id)
