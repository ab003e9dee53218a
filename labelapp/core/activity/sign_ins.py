"""Receivers for Django's authentication signals."""

from typing import Any

from django.http import HttpRequest

from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record


def signed_in(request: HttpRequest, user: User, **_: Any) -> None:
    record(user, "Signed in", _origin(request))


def signed_out(user: User | None, **_: Any) -> None:
    if user:
        record(user, "Signed out")


def failed(credentials: dict[str, Any], request: HttpRequest | None = None, **_: Any) -> None:
    if getattr(request, "axes_locked_out", False):
        return  # or a guesser who is locked out could still fill the log
    # A name that is no account's may be a password that was typed into the wrong field.
    known = User.objects.filter(username=credentials.get("username")).first()
    name = known.username if known else "an unknown name"
    record(None, "Failed to sign in", f"as {name} {_origin(request)}".strip())


def _origin(request: HttpRequest | None) -> str:
    address = request and request.META.get("REMOTE_ADDR")
    return f"from {address}" if address else ""
