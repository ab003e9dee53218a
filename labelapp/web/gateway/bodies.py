"""A request's body arrives whole before Django sees it. A large one waits in the data folder."""

import asyncio
import contextlib
import logging
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import IO, Any

from django.conf import settings

from labelapp.base import outages
from labelapp.web.gateway.asgi import STALLED_SECONDS, Receive

logger = logging.getLogger(__name__)

_IN_MEMORY_BYTES = 2**19  # also the most that is taken from someone who is not signed in
# So much of a stranger's body is read and dropped: an upload's chunk, whose session may have ended.
_MOST_DISCARDED_BYTES = 2**23


@dataclass
class Refused(Exception):
    status: int
    detail: str


class Body:
    def __init__(self, receive: Receive, check_caller: Callable[[], Awaitable[None]]) -> None:
        self._receive, self._has_more = receive, True
        self._check_caller, self._caller_is_known = check_caller, False

    async def arrive(self, environ: dict[str, Any]) -> None:
        """Adds it to `environ`, with its length: Django would read a chunked one as empty."""
        await self._check_size(int(environ.get("CONTENT_LENGTH", 0)))
        folder = str(settings.FILE_UPLOAD_TEMP_DIR)
        file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=folder)  # noqa: SIM115
        try:
            size = await self._write_to(file)
        except BaseException:
            with contextlib.suppress(OSError):  # Closing it tries the last write again.
                file.close()
            raise
        environ |= {"wsgi.input": file, "CONTENT_LENGTH": str(size)}

    async def discard_the_rest(self) -> None:
        size = 0
        with contextlib.suppress(Refused):
            while self._has_more and (self._caller_is_known or size <= _MOST_DISCARDED_BYTES):
                size += len(await self._next_piece())

    async def _check_size(self, size: int) -> None:
        if size > _IN_MEMORY_BYTES and not self._caller_is_known:
            await self._check_caller()
            self._caller_is_known = True
        if size > (most := settings.MAX_UPLOAD_BYTES):
            raise Refused(413, f"This server takes requests of up to {most:,} bytes.")

    async def _write_to(self, file: IO[bytes]) -> int:
        size = 0
        try:
            while self._has_more:
                piece = await self._next_piece()
                await self._check_size(size := size + len(piece))
                file.write(piece)
            file.seek(0)
        except OSError as error:
            if not outages.is_disk_full(error):
                raise
            logger.error("The disk is full")
            raise Refused(507, outages.DISK_FULL) from error
        return size

    async def _next_piece(self) -> bytes:
        self._has_more = False
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(STALLED_SECONDS):
                message = await self._receive()
            if message["type"] == "http.request":
                self._has_more = message["more_body"]
                return bytes(message["body"])
        raise Refused(408, "The request stopped arriving before its end. Send it again.")
