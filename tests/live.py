"""The whole product as users start it: a web server, Celery workers and beat, on loopback."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid

import psutil

from tests.live_commands import command_process, printed_by
from tests.needs import ROOT

PASSWORD = "a long test password"


def wait_for(check, seconds=120, what="a condition"):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def submit(url, **fields):
    """Fills in the page's form in a new browser session, and returns the next page."""
    browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
    with browser.open(url, timeout=300) as page:
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', page.read().decode())[1]
    form = urllib.parse.urlencode(fields | {"csrfmiddlewaretoken": token}).encode()
    with browser.open(url, form, timeout=300) as page:
        return page.read().decode()


class Server:
    def __init__(self, folder, *, demo=False, flags=(), **environment):
        self.data_dir, self.log_file = folder / "data", folder / "server.log"
        self.port, self.demo, self.flags = free_port(), demo, flags
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {
            **os.environ,
            "DJANGO_SETTINGS_MODULE": "labelapp.settings",
            "LABELAPP_DATA_DIR": str(self.data_dir),
            "LABELAPP_ENCODER": "off",  # or each default queue would fetch and run the real one
            **environment,
        }

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()

    def start(self):
        self._commands = command_process(self.environment)
        flags = ["--port", str(self.port), *([] if self.demo else ["--no-demo"]), *self.flags]
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, ROOT / "manage.py", "serve", *flags],
                env=self.environment,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            wait_for(lambda: self.url in self.log or self.process.poll() is not None, 600)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.stop()
            raise

    def stop(self, how=signal.SIGINT):
        """Signals the whole process group, as a terminal's Ctrl-C does."""
        self._commands.shutdown()
        if self.process.poll() is None:
            os.killpg(self.process.pid, how)
            self.process.wait(30)

    @property
    def log(self):
        return self.log_file.read_text()

    def processes(self, word=""):
        """The server's direct children whose command line has this word, with their children."""
        found = []
        for child in psutil.Process(self.process.pid).children():
            with contextlib.suppress(psutil.Error):
                if word in " ".join(child.cmdline()):
                    found += [child, *child.children(recursive=True)]
        return found

    @contextlib.contextmanager
    def worker(self, lane, *flags):
        """The process of `manage.py worker`. It writes to `workers.log`, beside the server's."""
        command = [sys.executable, ROOT / "manage.py", "worker", lane, *flags]
        with self.log_file.with_name("workers.log").open("a") as log:
            process = subprocess.Popen(
                command, env=self.environment, stdout=log, stderr=log, start_new_session=True
            )
        try:
            yield process
        finally:
            process.terminate()
            process.wait(30)

    def manage(self, *arguments):
        return self._commands.submit(printed_by, *arguments).result()

    def client(self, name="admin", role="admin", project=None):
        flags = ["--role", role, *(["--project", project] if project else [])]
        return Client(self.url, self.manage("create_token", name, *flags).splitlines()[-1])

    def set_password(self, name):
        self.manage(
            "shell",
            "--command",
            f"u = User.objects.get(username={name!r}); u.set_password({PASSWORD!r}); u.save()",
        )


class Client:
    def __init__(self, url, token):
        self.url, self.token = url, token

    def request(self, path, data=None, content_type="application/json", method=None):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type}
        request = urllib.request.Request(f"{self.url}/api/v1{path}", data, headers, method=method)
        try:
            with urllib.request.urlopen(request, timeout=90) as response:
                body = response.read()
                is_json = response.headers.get_content_type() == "application/json"
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{path}: {error.code} {error.read().decode()}") from error
        return json.loads(body) if is_json and body else body

    def get(self, path):
        return self.request(path)

    def post(self, path, **body):
        return self.request(path, json.dumps(body).encode())

    def upload(self, path, file, **fields):
        boundary = uuid.uuid4().hex
        parts = [(f'name="{name}"', str(value).encode()) for name, value in fields.items()]
        parts.append((f'name="file"; filename="{file.name}"', file.read_bytes()))
        body = b"".join(
            f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode()
            + content
            + b"\r\n"
            for head, content in parts
        )
        body += f"--{boundary}--\r\n".encode()
        return self.request(path, body, f"multipart/form-data; boundary={boundary}")

    def finish(self, started, expect="done"):
        """Waits for the job that a call started, and returns that call's answer."""

        def ended():
            job = self.get(f"/jobs/{started['job']}")
            return job["state"] not in ("queued", "running") and job

        job = wait_for(ended, 180, f"job {started['job']}")
        assert job["state"] == expect, job
        return started
