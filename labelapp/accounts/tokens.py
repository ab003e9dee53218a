import secrets

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404
from django.utils import timezone

from labelapp import prepared
from labelapp.accounts.models import Token, User, digest_of
from labelapp.accounts.people import may_manage, record_about
from labelapp.activity.log import record
from labelapp.errors import Conflict, clean_name


@transaction.atomic
def create_token(user: User, name: str) -> str:
    """Returns the secret, which is not stored and cannot be shown again."""
    if not user.is_active:
        raise Conflict(f"{user.username} is deactivated. Reactivate the account first.")
    secret, name = f"agl_{secrets.token_urlsafe(32)}", clean_name(name, "A token's name")
    Token.objects.create(user=user, name=name, digest=digest_of(secret))
    record(user, "Made a token", name)
    return secret


@transaction.atomic
def revoke_token(actor: User, token_id: int) -> User:
    """Returns its owner."""
    token = Token.objects.filter(pk=token_id).first()
    if token is None or not (token.user == actor or may_manage(actor, token.user)):
        raise Http404(f"There is no token {token_id} that you could revoke.")
    token.delete()
    if token.user == actor:
        record(actor, "Revoked a token", token.name)
    else:
        record_about(token.user, actor, "Revoked a token")
    return token.user


def user_of_token(secret: str) -> User | None:
    token, today = _live_token(digest_of(secret)), timezone.now().date()
    if token and token.last_used_on != today:  # by the day, so that reading seldom writes
        Token.objects.filter(pk=token.pk).update(last_used_on=today)
    return token.user if token else None


@prepared.first
def _live_token(digest: str) -> QuerySet[Token]:
    return Token.objects.filter(digest=digest, user__is_active=True).select_related("user")
