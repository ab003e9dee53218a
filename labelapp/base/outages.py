"""Errors that are the fault of no request and no job: a full disk, a database that is away."""

import contextlib
import errno
import sqlite3
from collections.abc import Iterator

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest

# A file too large: what a limit on the process, or the file system's own, answers.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_POSTGRESQL_FULL = "53100"
# Connection errors, a shutdown, too many connections, the end of the wait for a lock, a
# serialisation failure and a deadlock: each is over when the work is tried again.
_POSTGRESQL_AWAY = ("08", "57P", "53300", "55P03", "40001", "40P01")

DISK_FULL = "The server's disk is full, and nothing was stored. Free some space and send it again."
DATABASE_AWAY = "The server cannot use its database at the moment. Try again shortly."


def is_disk_full(error: BaseException | None) -> bool:
    return any(
        (isinstance(each, OSError) and each.errno in _NO_ROOM)
        or _sqlite_code(each) == sqlite3.SQLITE_FULL
        or getattr(each, "sqlstate", None) == _POSTGRESQL_FULL
        for each in _with_causes(error)
    )


def is_database_away(error: BaseException | None) -> bool:
    """If it was a commit that failed so, it may have happened all the same."""
    for each in _with_causes(error):
        if isinstance(each, OperationalError | InterfaceError):
            original = each.__cause__
            state = getattr(original, "sqlstate", "")  # None if PostgreSQL did not get to answer
            if state is None or state.startswith(_POSTGRESQL_AWAY):
                return True
            return _sqlite_code(original) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR)
    return False


def drop_partial_upload(request: HttpRequest) -> None:
    """Django leaves the copy that filled the disk to the garbage collector."""
    for handler in request.upload_handlers:
        with contextlib.suppress(OSError):  # Closing it tries the last write again.
            handler.upload_interrupted()


def _sqlite_code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF  # without the extended part


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
