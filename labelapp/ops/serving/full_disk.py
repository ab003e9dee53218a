"""Waitress spools a large body to disk before the app sees it, and hangs up if that fails."""

import contextlib
import json
import logging

from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error

from labelapp.base import outages

logger = logging.getLogger(__name__)


def answer_instead_of_hanging_up() -> None:
    HTTPChannel.parser_class = _Parser


class _DiskFull(Error):
    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], bytes]:
        body = json.dumps({"detail": self.body}).encode()
        return "507 Insufficient Storage", [("Content-Type", "application/json")], body


class _Parser(HTTPRequestParser):
    """Reads on to the body's end, since a client listens only once it has sent all of it."""

    _is_refused = False

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        if self._is_refused and self.completed:
            self.error = _DiskFull(outages.DISK_FULL)
        return consumed

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None:
            spool = self.body_rcv.getbuf()
            append = spool.append

            def append_while_there_is_room(data: bytes) -> None:
                try:
                    if not self._is_refused:
                        append(data)
                except OSError as error:
                    if not outages.is_disk_full(error):
                        raise
                    logger.error("The disk is full")
                    self._is_refused = True
                    with contextlib.suppress(OSError):  # It tries the last write again.
                        spool.close()

            spool.append = append_while_there_is_room
