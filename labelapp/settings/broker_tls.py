"""Left to itself, Celery encrypts `rediss://` and `amqps://` without checking who answers."""

import ssl
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from django.core.exceptions import ImproperlyConfigured


def tls_options(url: str, ca_file: str) -> dict[str, Any] | None:
    """For `broker_use_ssl`: the certificate must be trusted, and be for the URL's host."""
    parts = urlsplit(url)
    if parts.scheme not in ("rediss", "amqps"):
        if ca_file:
            raise ImproperlyConfigured(
                "LABELAPP_BROKER_CA_FILE is set, so CELERY_BROKER_URL must begin with rediss:// "
                "or amqps://."
            )
        return None
    if ca_file and not Path(ca_file).is_file():
        raise ImproperlyConfigured(f"LABELAPP_BROKER_CA_FILE names no file: {ca_file}")
    if ca_file and any(key.startswith("ssl_") for key, _ in parse_qsl(parts.query)):
        raise ImproperlyConfigured(
            "The ssl_ options in CELERY_BROKER_URL would hide LABELAPP_BROKER_CA_FILE. Unset it, "
            "and add the file to the URL as ssl_ca_certs."
        )
    if parts.scheme == "rediss":
        return {
            "ssl_cert_reqs": ssl.CERT_REQUIRED,
            "ssl_check_hostname": True,
            "ssl_ca_certs": ca_file or None,
        }
    # None stands for the host in use, of perhaps several, but turns localhost into 127.0.0.1.
    host = "localhost" if parts.hostname == "localhost" and ";" not in url else None
    return {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": host, "ca_certs": ca_file or None}
