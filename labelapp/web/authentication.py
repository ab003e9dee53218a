"""How the API knows its caller: a token from programs, the session from the app's own pages."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from ninja.security import HttpBearer, SessionAuth

from labelapp.base import prepared
from labelapp.base.digests import digest_of
from labelapp.core.accounts.models import Token, User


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
    token, today = _live_token(digest_of(secret)), timezone.now().date()
    if token and token.last_used_on != today:  # by the day, so that reading seldom writes
        Token.objects.filter(pk=token.pk).update(last_used_on=today)
    return token.user if token else None


@prepared.first
def _live_token(digest: str) -> QuerySet[Token]:
    return Token.objects.filter(digest=digest, user__is_active=True).select_related("user")
