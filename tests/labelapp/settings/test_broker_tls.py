"""A broker's certificate must be trusted, and be for the host in its URL."""

import contextlib
import runpy
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from celery import Celery
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from django.core.exceptions import ImproperlyConfigured
from redis import RedisError

from labelapp.settings import celery
from tests import servers


@pytest.fixture
def certificate(tmp_path):
    """Self-signed for localhost, and not for 127.0.0.1. Its file also holds the key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=localhost"), timedelta(days=1)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (file := tmp_path / "broker.pem").write_bytes(signed.public_bytes(Encoding.PEM) + secret)
    return file


@pytest.fixture
def connect(monkeypatch):
    def connect(url, ca_file=""):
        monkeypatch.setenv("CELERY_BROKER_URL", url)
        monkeypatch.setenv("LABELAPP_BROKER_CA_FILE", str(ca_file))
        chosen = runpy.run_path(celery.__file__)
        app = Celery(set_as_current=False, fixups=[])
        app.config_from_object(chosen, namespace="CELERY")
        with app.connection_for_write() as link:
            link.transport.establish_connection()

    return connect


def test_redis_is_checked(connect, certificate):
    with servers.tls_redis(certificate) as port:
        connect(f"rediss://localhost:{port}/0", certificate)
        connect(f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}")
        with pytest.raises(RedisError, match=r"self.signed"):
            connect(f"rediss://localhost:{port}/0")
        with pytest.raises(RedisError, match="mismatch"):
            connect(f"rediss://127.0.0.1:{port}/0", certificate)
        with pytest.raises(RedisError, match="mismatch"):
            connect(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}")


def test_rabbitmq_is_checked(connect, certificate):
    """Against a stand-in that hangs up once it has heard the protocol's name."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)

    def listen(listener):
        listener.settimeout(60)
        with contextlib.suppress(OSError), context.wrap_socket(listener.accept()[0], True) as link:
            return link.recv(4)

    def heard_from(host, ca_file=""):
        with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
            heard = threads.submit(listen, listener)
            with contextlib.suppress(OSError):
                connect(f"amqps://{host}:{listener.getsockname()[1]}", ca_file)
            return heard.result()

    assert heard_from("localhost", certificate) == b"AMQP"
    assert not heard_from("localhost")
    assert not heard_from("127.0.0.1", certificate)


def test_settings_that_would_pass_for_a_check_are_refused(connect, certificate):
    for url, ca_file, cause in [
        ("redis://127.0.0.1:1", certificate, "must begin with rediss"),
        ("rediss://127.0.0.1:1", certificate.with_name("absent"), "names no file"),
        ("rediss://127.0.0.1:1?ssl_cert_reqs=required", certificate, "would hide"),
    ]:
        with pytest.raises(ImproperlyConfigured, match=cause):
            connect(url, ca_file)
