"""The ASGI application. It waits for clients on the event loop, so a slow one holds no thread.

Django's own ASGI handler would open a database connection for each request, and read a whole
export into memory before sending it.
"""

import asyncio
import io
import logging
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.core.handlers.wsgi import WSGIHandler
from django.db import connections
from django.http import FileResponse, HttpResponse, JsonResponse, StreamingHttpResponse

from labelapp.web.gateway import lanes
from labelapp.web.gateway.asgi import STALLED_SECONDS, Message, Receive, Send
from labelapp.web.gateway.bodies import Body, Refused
from labelapp.web.gateway.callers import refuse_strangers
from labelapp.web.gateway.environ import wsgi_environ

logger = logging.getLogger(__name__)

THREADS = 8  # Each keeps a database connection.
_BLOCK_BYTES = 2**18

Result = TypeVar("Result")


class Application:
    def __init__(self, django: WSGIHandler) -> None:
        self._django = django
        # The thread that was used last goes first, as its connection's caches are warm.
        self._idle: asyncio.LifoQueue[ThreadPoolExecutor] = asyncio.LifoQueue()
        for _ in range(THREADS):
            self._idle.put_nowait(ThreadPoolExecutor(1))
        self._lanes: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(lanes.THREADS_PER_LANE)
        )

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        environ = wsgi_environ(scope)
        body = Body(receive, lambda: self._on_a_thread(refuse_strangers, environ))
        try:
            await body.arrive(environ)
        except Refused as refusal:
            await _refuse(refusal, body, send)
            return
        first_try = lanes.allow_postponing(environ)
        start, response = await self._on_a_thread(self._respond, first_try)
        if lane := lanes.postponed_to(first_try):
            if not await _get_a_place(self._lanes[lane], receive):
                return
            try:
                again = environ | {"wsgi.input": io.BytesIO(), "CONTENT_LENGTH": "0"}
                start, response = await self._on_a_thread(self._respond, again)
            finally:
                self._lanes[lane].release()
        if isinstance(response, StreamingHttpResponse):
            await _download(start, response, receive, send)
        else:
            await send(start)
            await send(_part(response.content, is_last=True))

    async def _on_a_thread(
        self, work: Callable[[dict[str, Any]], Result], environ: dict[str, Any]
    ) -> Result:
        thread = await self._idle.get()
        try:
            return await asyncio.get_running_loop().run_in_executor(thread, work, environ)
        finally:
            self._idle.put_nowait(thread)

    def _respond(
        self, environ: dict[str, Any]
    ) -> tuple[Message, HttpResponse | StreamingHttpResponse]:
        start: Message = {}

        def start_response(status: str, headers: list[tuple[str, str]]) -> None:
            start.update(_start(int(status[:3]), headers))

        with environ["wsgi.input"]:
            response: Any = self._django(environ, start_response)  # type: ignore[arg-type]
        if not response.streaming:
            response.close()
        return start, response


async def _get_a_place(lane: asyncio.Semaphore, receive: Receive) -> bool:
    """False, with no place taken, if the client has left by then: it may have turned the page."""
    client_left = asyncio.ensure_future(receive())
    await lane.acquire()
    if client_left.done():
        lane.release()
        return False
    client_left.cancel()
    return True


async def _refuse(refusal: Refused, body: Body, send: Send) -> None:
    """Answers at once, then reads on: most clients listen only when they have sent everything."""
    response = JsonResponse({"detail": refusal.detail})
    length = str(len(response.content))
    headers = [*response.items(), ("Content-Length", length), ("Connection", "close")]
    await send(_start(refusal.status, headers))
    await send(_part(response.content))
    await body.discard_the_rest()
    await send(_part(b"", is_last=True))


async def _download(
    start: Message, response: StreamingHttpResponse, receive: Receive, send: Send
) -> None:
    """On a thread of its own, for as long as the client keeps reading."""
    loop, thread = asyncio.get_running_loop(), ThreadPoolExecutor(1)
    if isinstance(response, FileResponse):
        response.block_size = _BLOCK_BYTES
    pieces, block = iter(response), bytearray()

    def fill_block() -> bool:
        """Whether more may follow."""
        for piece in pieces:
            block.extend(piece)
            if len(block) >= _BLOCK_BYTES:
                return True
        return False

    client_left, has_more = asyncio.ensure_future(receive()), True
    try:
        await send(start)
        while has_more and not client_left.done():
            try:
                has_more = await loop.run_in_executor(thread, fill_block)
            finally:  # An export that fails says so in its last piece.
                async with asyncio.timeout(STALLED_SECONDS):
                    await send(_part(bytes(block), is_last=not has_more))
                block.clear()
    except TimeoutError:
        logger.warning("Gave up a download that had stalled")
    finally:
        client_left.cancel()
        thread.submit(response.close)
        thread.submit(connections.close_all)
        thread.shutdown(wait=False)


def _start(status: int, headers: list[tuple[str, str]]) -> Message:
    encoded = [(name.encode("ascii"), value.strip().encode("latin-1")) for name, value in headers]
    return {"type": "http.response.start", "status": status, "headers": encoded}


def _part(content: bytes, *, is_last: bool = False) -> Message:
    return {"type": "http.response.body", "body": content, "more_body": not is_last}
