"""A webhook receiver on loopback."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = "the receiver's own words"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.requests.append((self.path, self.headers, body))
        self.server.may_answer.wait(60)
        with contextlib.suppress(OSError):
            self.send_response(self.server.status, ANSWER)
            self.send_header("Location", f"http://{self.server.host}/elsewhere")
            self.end_headers()
            self.wfile.write(ANSWER.encode())

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def receiving():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.status, server.may_answer = [], 200, threading.Event()
        server.host = f"127.0.0.1:{server.server_port}"
        server.may_answer.set()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.may_answer.set()
            server.shutdown()
