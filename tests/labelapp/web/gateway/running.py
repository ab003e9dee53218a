import contextlib
import http.client
import threading

from django.core.handlers.wsgi import WSGIHandler

from labelapp.ops.serving import addresses, web
from labelapp.web.gateway.application import Application


@contextlib.contextmanager
def web_server(host="127.0.0.1"):
    """The real one, on a thread of this process. Yields a function that opens a connection."""
    [listener] = addresses.listen(host, 0)
    port, server = listener.getsockname()[1], web.server(Application(WSGIHandler()))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    with contextlib.ExitStack() as stack:
        stack.callback(thread.join, 60)
        stack.callback(setattr, server, "should_exit", True)

        def connect():
            link = http.client.HTTPConnection(host, port, timeout=60)
            stack.callback(link.close)
            return link

        yield connect
