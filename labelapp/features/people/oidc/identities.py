"""Which account an identity opens. Only issuer and subject decide, never a name or an e-mail."""

import itertools
import re

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from labelapp.base.errors import Conflict
from labelapp.base.invisible import visible
from labelapp.base.locks import lock_accounts
from labelapp.core.accounts.models import Identity, User
from labelapp.core.activity.log import record
from labelapp.features.people import invitations
from labelapp.features.people.oidc.provider import Claims


def _identities() -> QuerySet[Identity]:
    return Identity.objects.filter(issuer=settings.OIDC_ISSUER)


def is_connected(user: User) -> bool:
    return _identities().filter(user=user).exists()


def account_of(claims: Claims) -> User | None:
    identity = _identities().filter(subject=claims.subject).first()
    if identity and not identity.user.is_active:
        raise Conflict("Your account is deactivated. Ask an admin to reactivate it.")
    return identity.user if identity else None


@transaction.atomic
def connect(user: User, claims: Claims) -> None:
    identity, _ = Identity.objects.get_or_create(
        issuer=settings.OIDC_ISSUER, subject=claims.subject, defaults={"user": user}
    )
    if identity.user != user:
        raise Conflict(f"That {settings.OIDC_NAME} identity is connected to another account.")
    record(user, "Connected single sign-on")


@transaction.atomic
def disconnect(user: User) -> None:
    if not user.has_usable_password():
        raise Conflict("You have no password, so this is your only way in.")
    user.identities.all().delete()
    record(user, "Disconnected single sign-on")


@transaction.atomic
def join(secret: str, claims: Claims) -> User:
    """A new account, without a password, for the holder of an invitation."""
    lock_accounts()
    if invitations.find_invitation(secret).project is None:
        raise Conflict("The first account needs a password, for when the provider is down.")
    user = User(username=_free_name(claims.name))
    user.set_unusable_password()
    invitations.accept(secret, user)
    connect(user, claims)
    return user


def _free_name(wish: str) -> str:
    stem = visible(re.sub(r"[^\w.+-]", "", User.normalize_username(wish))[:100]) or "user"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if not User.objects.filter(username__iexact=name).exists())
