"""Where the web server listens."""

import contextlib
import ipaddress
import socket

import psutil
from django.core.management.base import CommandError


def listen(host: str, port: int) -> list[socket.socket]:
    """On each of the host's addresses."""
    listeners = []
    for family, *_, address in set(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)):
        listener = socket.create_server(address, family=family)
        # Connections inherit both. Without the first, a reply's body waits 40 ms behind its head.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        listeners.append(listener)
    return listeners


def check_is_free(host: str, port: int) -> None:
    if not 0 < port < 2**16:
        raise CommandError(f"The port must be from 1 to 65535, not {port}.")
    try:
        for listener in listen(host, port):
            listener.close()
    except OSError as error:
        raise CommandError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Try another --port."
        ) from error


def is_listening(process_id: int) -> bool:
    """Asks the system, since an answer on the port might be another program's."""
    with contextlib.suppress(psutil.Error):
        sockets = psutil.Process(process_id).net_connections()
        return any(each.status == psutil.CONN_LISTEN for each in sockets)
    return False


def reachable(host: str) -> str:
    """An address to connect to, for one to listen on."""
    with contextlib.suppress(ValueError):
        if (address := ipaddress.ip_address(host)).is_unspecified:
            return "127.0.0.1" if address.version == 4 else "::1"
    return host
