"""The web server: python -m labelapp.ops.serving.web HOST PORT [PROCESSES].

This process opens the port and keeps the others running. They end with it, and it with its parent.
"""

import contextlib
import gc
import logging
import multiprocessing
import os
import resource
import signal
import socket
import sys
import tempfile
import threading
import time
from importlib import import_module

import uvicorn
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection, connections

from labelapp.base.broker import app
from labelapp.ops.serving.addresses import listen
from labelapp.web.gateway.application import Application

logger = logging.getLogger("labelapp.ops.serving.web")  # not __name__, which is __main__

_IDLE_SECONDS = 120
_OPEN_FILES = 10_000  # Each connection is one, and the usual limit is 1,024 or less.


def _default_count() -> int:
    """Four keep 32 of the 100 connections that PostgreSQL allows by default."""
    return min(os.cpu_count() or 1, 4 if connection.vendor == "postgresql" else 2)


def server(application: Application) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            application,
            # httptools is faster, but keeps headers of any size in memory, and loses the body of
            # a request that offers an upgrade to HTTP/2.
            http="h11",
            loop="asyncio",
            ws="none",
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            access_log=False,
            log_config=None,
            timeout_keep_alive=_IDLE_SECONDS,
        )
    )


def main(host: str, port: int, count: int = 0) -> None:
    parent = os.getppid()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "labelapp.settings")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with contextlib.suppress(ValueError):  # The hard limit is lower.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, _OPEN_FILES), hard))
    _load()
    listeners, count = listen(host, port), count or _default_count()
    # Forked processes share the loaded code's memory, but macOS's libraries do not survive a fork.
    multiprocessing.set_start_method("spawn" if sys.platform == "darwin" else "fork")
    processes: list[multiprocessing.Process] = []
    while os.getppid() == parent:
        for ended in [each for each in processes if not each.is_alive()]:
            logger.error("A web process ended (%s): restarting", ended.exitcode)
            processes.remove(ended)
        while len(processes) < count:
            processes.append(multiprocessing.Process(target=_serve, args=[listeners]))
            processes[-1].start()
        time.sleep(0.5)
    os._exit(1)  # An ordinary exit would wait for the children, which wait for this one's end.


def _load() -> Application:
    application = Application(get_wsgi_application())
    logging.captureWarnings(True)
    tempfile.tempdir = str(settings.FILE_UPLOAD_TEMP_DIR)  # /tmp may be memory; exports are large
    import_module(settings.ROOT_URLCONF)
    # Or the first request that starts a job would wait half a second for this import.
    app.connection_for_write().get_transport_cls()
    connections.close_all()  # Two processes must not share one.
    gc.freeze()  # A full collection would walk all that code, and hold up every request meanwhile.
    return application


def _serve(listeners: list[socket.socket]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    server(_load()).run(listeners)


def _end_with_the_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
