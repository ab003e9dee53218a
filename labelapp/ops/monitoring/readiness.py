"""Whether the install can do its work."""

import functools
import logging
import time

from django.core.files.storage import default_storage
from django.db import Error as DatabaseError

from labelapp.base import files
from labelapp.core.jobs import presence
from labelapp.core.jobs.models import Lane

logger = logging.getLogger(__name__)

STORAGE_PROBE_SECONDS = 5  # Anyone may ask, so asking must not make the server write at will.


def parts() -> dict[str, bool]:
    """Each part by name, and whether it works. Without the database no worker can."""
    try:
        workers = presence.live_workers()
    except DatabaseError:
        logger.exception("The database does not answer")
        workers = None
    return {
        "database": workers is not None,
        "storage": _storage_works(time.monotonic() // STORAGE_PROBE_SECONDS),
        **{f"{lane} worker": bool(workers and workers[lane]) for lane in Lane.values},
    }


@functools.lru_cache(maxsize=1)
def _storage_works(period: float) -> bool:
    try:
        name = files.save("probes", b"ready")
        try:
            return files.read(name) == b"ready"
        finally:
            default_storage.delete(name)
    except Exception:  # each kind of storage has errors of its own
        logger.exception("The storage does not take a file")
        return False
