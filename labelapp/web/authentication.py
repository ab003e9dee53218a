"""How the API knows its caller: a token from programs, the session from the app's own pages."""

from collections.abc import Callable
from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.db.models import Model
from django.http import HttpRequest
from django.utils import timezone
from ninja.security import HttpBearer, SessionAuth

from labelapp.base import request_state, sql
from labelapp.base.digests import digest_of
from labelapp.core.accounts.models import Token, User
from labelapp.core.projects.models import Role
from labelapp.web.access import fetch
from labelapp.web.input_limits import SMALL_BODY_BYTES

NOT_SIGNED_IN = "Sign in, or send a valid token as 'Authorization: Bearer TOKEN'."

_OWNER = """
    SELECT token.id, last_used_on = :today, owner.id, username, is_superuser
    FROM accounts_token token JOIN accounts_user owner ON owner.id = user_id
    WHERE digest = :digest AND is_active
"""
_FIELDS = ("id", "is_superuser", "username", "is_active")  # in the model's order


_Guard = Callable[[HttpRequest, User], None]


class BearerToken(HttpBearer):
    def __init__(self, guard: _Guard | None = None) -> None:
        super().__init__()
        self._guard = guard

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := user_of_token(token):
            request.user = user
            if self._guard:
                self._guard(request, user)
        return user


class BrowserSession(SessionAuth):
    def __init__(self, guard: _Guard | None = None) -> None:
        super().__init__()
        self._guard = guard

    def __call__(self, request: HttpRequest) -> Any:
        # The base class begins with the CSRF check, which reads the body, and would turn a missing
        # token into a 403.
        if not isinstance(request.user, User) or "Authorization" in request.headers:
            return None
        if self._guard:
            self._guard(request, request.user)
        return super().__call__(request)


def checked_by(check: Callable[..., object], *, unless_small: bool = False) -> list[Any]:
    """For a route's `auth`: `check` gets the user and the path's ids before the body is read.

    `unless_small` is for the busiest routes, whose own first statement checks the role for free.
    """

    def guard(request: HttpRequest, user: User) -> None:
        if unless_small and int(request.META.get("CONTENT_LENGTH") or 0) <= SMALL_BODY_BYTES:
            return
        assert request.resolver_match
        check(user, *request.resolver_match.kwargs.values())
        request_state.current().role_is_checked = True

    return [BearerToken(guard), BrowserSession(guard)]


def needs(
    kind: type[Model], role: Role = Role.ANNOTATOR, *, unless_small: bool = False
) -> list[Any]:
    """For a route's `auth`: this role in the project of the row that the path's first id names."""
    return checked_by(
        lambda user, pk, *_: fetch(user, kind, pk, role, if_archived=True),
        unless_small=unless_small,
    )


def user_of_token(secret: str) -> User | None:
    today = timezone.now().date()
    for token_id, is_noted, *columns in sql.run(_OWNER, digest=digest_of(secret), today=str(today)):
        if not is_noted:  # by the day, so that reading seldom writes
            Token.objects.filter(pk=token_id).update(last_used_on=today)
        user_id, username, is_superuser = columns
        # Its other fields load if they are used.
        return User.from_db(
            DEFAULT_DB_ALIAS, _FIELDS, (user_id, bool(is_superuser), username, True)
        )
    return None
