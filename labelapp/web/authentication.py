"""How the API knows its caller: a token from programs, the session from the app's own pages."""

from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.http import HttpRequest
from django.utils import timezone
from ninja.security import HttpBearer, SessionAuth

from labelapp.base import sql
from labelapp.base.digests import digest_of
from labelapp.core.accounts.models import Token, User

_OWNER = """
    SELECT token.id, last_used_on = :today, owner.id, username, is_superuser
    FROM accounts_token token JOIN accounts_user owner ON owner.id = user_id
    WHERE digest = :digest AND is_active
"""
_FIELDS = ("id", "is_superuser", "username", "is_active")  # in the model's order


class BearerToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := user_of_token(token):
            request.user = user
        return user


class BrowserSession(SessionAuth):
    def __call__(self, request: HttpRequest) -> Any:
        # The CSRF check comes first in the base class, and would turn a missing token into a 403.
        if not request.user.is_authenticated or "Authorization" in request.headers:
            return None
        return super().__call__(request)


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
