"""A request as WSGI describes it."""

import contextlib
import ipaddress
from typing import Any
from urllib.parse import unquote, urlsplit

from django.conf import settings

from labelapp.web.gateway.asgi import Message


def wsgi_environ(scope: Message) -> dict[str, Any]:
    """All but the body."""
    environ = _headers(scope) | {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote(scope["raw_path"], "latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "REMOTE_ADDR": scope["client"][0] if scope["client"] else "",
        "wsgi.url_scheme": "http",
    }
    if settings.TRUSTED_PROXY and settings.TRUSTED_PROXY in ("*", environ["REMOTE_ADDR"]):
        _believe_the_proxy(environ)
    return environ


def _headers(scope: Message) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in scope["headers"]:
        if b"_" in raw_name:  # A client's X_Forwarded_For would pass for the proxy's header.
            continue
        name, value = raw_name.decode().upper().replace("-", "_"), raw_value.decode("latin-1")
        if name not in ("CONTENT_TYPE", "CONTENT_LENGTH"):
            name = f"HTTP_{name}"
        separator = "; " if name == "HTTP_COOKIE" else ","
        headers[name] = headers[name] + separator + value if name in headers else value
    return headers


def _believe_the_proxy(environ: dict[str, Any]) -> None:
    """Only the last address is its word. Under `*`, uvicorn would take the client's, the first."""
    if environ.get("HTTP_X_FORWARDED_PROTO", "").lower() == "https":
        environ["wsgi.url_scheme"] = "https"
    last = environ.get("HTTP_X_FORWARDED_FOR", "").rpartition(",")[2].strip()
    with contextlib.suppress(ValueError):
        has_port = last.startswith("[") or last.count(":") == 1
        address = urlsplit(f"//{last}").hostname if has_port else last
        environ["REMOTE_ADDR"] = str(ipaddress.ip_address(address or ""))
