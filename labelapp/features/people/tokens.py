import secrets

from django.db import transaction
from django.http import Http404

from labelapp.base.digests import digest_of
from labelapp.base.errors import Conflict, clean_name
from labelapp.base.locks import lock_accounts
from labelapp.core.accounts.models import Token, User
from labelapp.core.activity.log import record
from labelapp.features.people.people import may_manage, record_about


@transaction.atomic
def create_token(user: User, name: str) -> str:
    """Returns the secret, which is not stored and cannot be shown again."""
    lock_accounts()  # or a token could outlive its owner's deactivation
    if not User.objects.filter(pk=user.pk, is_active=True).exists():
        raise Conflict(f"{user.username} is deactivated. Reactivate the account first.")
    secret, name = f"agl_{secrets.token_urlsafe(32)}", clean_name(name, "A token's name")
    Token.objects.create(user=user, name=name, digest=digest_of(secret))
    record(user, "Made a token", name)
    return secret


def revocable_token(actor: User, token_id: int) -> Token:
    token = Token.objects.filter(pk=token_id).first()
    if token is None or not (token.user == actor or may_manage(actor, token.user)):
        raise Http404(f"There is no token {token_id} that you could revoke.")
    return token


@transaction.atomic
def revoke_token(actor: User, token_id: int) -> None:
    token = revocable_token(actor, token_id)
    token.delete()
    if token.user == actor:
        record(actor, "Revoked a token", token.name)
    else:
        record_about(token.user, actor, "Revoked a token")
