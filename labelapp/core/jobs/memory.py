"""Measuring a process's memory, and recognising that it has run out."""

import contextlib
import errno
import re
from pathlib import Path

import psutil
from django.conf import settings

from prioritization.errors import InputError

# Torch and ONNX Runtime raise their general error types, so only the words tell.
_REFUSAL = re.compile(
    "can't allocate memory|failed to allocate memory|not enough memory|out of memory|bad.alloc",
    re.IGNORECASE,
)


def held_by(process: psutil.Process) -> int:
    """In bytes. Linux tells the mapped files apart, which it can drop whenever it needs room."""
    memory = process.memory_info()
    return memory.rss - getattr(memory, "shared", 0)


def is_exhausted(error: BaseException | None) -> bool:
    """Whether a failed allocation is this error, or its cause."""
    if error is None:
        return False
    return (
        isinstance(error, MemoryError)
        or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
        or (not isinstance(error, InputError) and bool(_REFUSAL.search(str(error))))
        or is_exhausted(error.__cause__)
    )


def exhausted_message() -> str:
    return (
        "The work ran out of memory: it needs more than the machine or its GPU has free, or than "
        f"the {settings.WORKER_MEMORY_BYTES / 2**20:,.0f} MiB that LABELAPP_WORKER_MEMORY_BYTES "
        "allows. Try a smaller model, batch size or images, or give the worker more."
    )


def volunteer_for_the_oom_killer() -> None:
    """If memory runs out below the limit, Linux then ends a step and not the web server."""
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")
