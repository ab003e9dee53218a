"""Throwaway servers, each on a free loopback port and in a temporary folder."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import boto3

from tests import needs
from tests.live import free_port, wait_for


@contextlib.contextmanager
def _running(command, ready, stop=signal.SIGTERM, **options):
    """Until the block ends. It begins once the server has printed `ready`."""
    with tempfile.NamedTemporaryFile() as log:
        printed = Path(log.name).read_text
        process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        try:
            wait_for(lambda: ready in printed() or process.poll() is not None, what=command[0])
            assert process.poll() is None, printed()
            yield
        finally:
            process.send_signal(stop)
            process.wait(60)


def _unprivileged_in(folder):
    """Options for a program that refuses to run as root."""
    if os.geteuid() != 0:
        return {"cwd": folder}
    shutil.chown(folder, "nobody")
    return {"cwd": folder, "user": "nobody"}


class _Restartable:
    """Runs from the start of a `with` block to its end, in a folder of its own."""

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            # Not under pytest's folder, which only its owner may enter.
            self._folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="labelapp-"))
            self._prepare()
            self._process = stack.enter_context(contextlib.ExitStack())
            self._process.enter_context(self._run())
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    @contextlib.contextmanager
    def down(self):
        """It ends without a chance to tidy up, and starts again after the block."""
        self._process.close()
        try:
            yield
        finally:
            self._process.enter_context(self._run())

    def _prepare(self):
        pass


class PostgreSQL(_Restartable):
    """With an empty database at `url`. A `durable` one has the settings of a real install."""

    def __init__(self, *, durable=False):
        self._shortcuts = [] if durable else ["--fsync=off", "--jit=off"]

    def _prepare(self):
        self._programs, self._port = needs.postgresql(), free_port()
        self.url = f"postgresql://tests@127.0.0.1:{self._port}/postgres"
        self._options = _unprivileged_in(self._folder)
        flags = ["--username=tests", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        subprocess.check_output([self._programs / "initdb", *flags, "data"], **self._options)

    def _run(self):
        command = [self._programs / "postgres", "-D", "data", "-h", "127.0.0.1"]
        command += ["-p", str(self._port), "--unix_socket_directories=", *self._shortcuts]
        # SIGQUIT is a crash to PostgreSQL, which then recovers from its log.
        return _running(command, "ready to accept connections", signal.SIGQUIT, **self._options)


class Redis(_Restartable):
    """Empty at each start."""

    def __init__(self, port):
        self._port, self.url = port, f"redis://127.0.0.1:{port}/0"

    def _run(self):
        command = [needs.redis(), "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""]
        return _running(command, "Ready to accept connections", signal.SIGKILL, cwd=self._folder)


@contextlib.contextmanager
def tls_redis(certificate_and_key):
    """Yields its port."""
    port, file = free_port(), str(certificate_and_key)
    command = [needs.redis(), "--bind", "127.0.0.1", "--port", "0", "--tls-port", str(port)]
    command += ["--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no"]
    ready = "Ready to accept connections"
    with _running([*command, "--save", ""], ready, signal.SIGKILL, cwd=certificate_and_key.parent):
        yield port


@contextlib.contextmanager
def postgresql(**options):
    """Yields the URL of an empty database."""
    with PostgreSQL(**options) as server:
        yield server.url


@contextlib.contextmanager
def pgbouncer(postgresql_port):
    """Yields its port. It wipes a session after each transaction, as if another had been given."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="labelapp-") as folder:
        Path(folder, "users.txt").write_text('"tests" ""')
        Path(folder, "pgbouncer.ini").write_text(f"""
[databases]
* = host=127.0.0.1 port={postgresql_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = users.txt
pool_mode = transaction
server_reset_query_always = 1
""")
        options = _unprivileged_in(folder)
        with _running(
            [needs.pgbouncer(), "pgbouncer.ini"], "process up", signal.SIGKILL, **options
        ):
            yield port


_S3_KEYS = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}


@contextlib.contextmanager
def _seaweedfs(program, port):
    """It checks each request's signature, which moto does not."""
    parts = [
        f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")
    ]
    ports = [f"-{name}={free_port()}" for name in (*parts, "s3.port.grpc")]
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "server", "-s3", f"-dir={folder}", f"-s3.port={port}", *ports]
        command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
        command += ["-master.volumeSizeLimitMB=64", "-master.raftHashicorp", "-s3.port.iceberg=0"]
        keys = {name.upper(): value for name, value in _S3_KEYS.items()}
        ready = "Start Seaweed S3 API Server"
        with _running(command, ready, signal.SIGKILL, cwd=folder, env=os.environ | keys):
            yield


@contextlib.contextmanager
def s3():
    """Yields the environment variables for an empty bucket.

    The server is moto's or, if LABELAPP_TEST_WEED names its program, SeaweedFS.
    """
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
    weed = os.environ.get("LABELAPP_TEST_WEED")
    with _seaweedfs(weed, port) if weed else _running(command, "Running on"):
        client = boto3.client("s3", "us-east-1", endpoint_url=endpoint, **_S3_KEYS)
        client.create_bucket(Bucket="labels")
        yield {
            "LABELAPP_S3_BUCKET": "labels",
            "LABELAPP_S3_ENDPOINT_URL": endpoint,
            "LABELAPP_S3_PREFIX": "team",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
        }
