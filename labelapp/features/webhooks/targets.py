"""Where webhooks may go: only to hosts that the operator has listed."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit, urlunsplit

from django.conf import settings

from prioritization.errors import InputError

MAX_URL = 2000
_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Target:
    """The parts that were checked are the parts that are connected to."""

    is_secure: bool
    host: str
    port: int
    path: str


def allowed_target(url: str) -> Target:
    target = parse_target(url)
    host = f"[{target.host}]" if ":" in target.host else target.host
    # A bare name opens the web's ports only, so that listing a machine does not open its services.
    entry = host if target.port in _PORTS.values() else f"{host}:{target.port}"
    if not {entry, f"{host}:{target.port}"} & set(settings.WEBHOOK_HOSTS):
        raise InputError(
            f"Webhooks may not go to {entry}. Whoever runs this server can allow that by adding "
            f"{entry} to LABELAPP_WEBHOOK_HOSTS and restarting it."
        )
    return target


def parse_target(url: str) -> Target:
    if len(url) > MAX_URL or not re.fullmatch(r"[!-\[\]-~]+", url):
        raise InputError(
            f"A webhook's address has at most {MAX_URL:,} ASCII characters, and no space or "
            "backslash. Percent-encode any others."
        )
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError as error:
        raise InputError("The address has no valid host and port.") from error
    if parts.scheme not in _PORTS or not parts.hostname or len(parts.hostname) > 100:
        raise InputError("A webhook's address starts with https:// or http:// and a host's name.")
    if "@" in parts.netloc:
        raise InputError("Leave the user and password out of the address: messages are signed.")
    path = urlunsplit(("", "", parts.path or "/", parts.query, ""))
    return Target(parts.scheme == "https", parts.hostname, port or _PORTS[parts.scheme], path)
