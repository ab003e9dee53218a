"""One-time links that set a password. An admin passes them on, so no mail server is needed."""

import secrets
from datetime import timedelta

from axes.utils import reset as lift_lockout
from django.db import transaction
from django.http import Http404
from django.urls import reverse
from django.utils import timezone

from labelapp.base.digests import digest_of
from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_accounts
from labelapp.core.accounts.models import PasswordReset, User
from labelapp.features.people.people import may_manage, record_about, require_manager

VALID_FOR = timedelta(days=1)


@transaction.atomic
def issue_reset(actor: User, person: User) -> str:
    """Returns the link's path. The old password works until the link is used."""
    lock_accounts()
    require_manager(actor, person)
    if not person.is_active:
        raise Conflict(f"{person.username} is deactivated. Reactivate the account first.")
    withdraw(person)
    secret = secrets.token_urlsafe(32)
    PasswordReset.objects.create(
        user=person,
        issued_by=actor,
        digest=digest_of(secret),
        expires_at=timezone.now() + VALID_FOR,
    )
    record_about(person, actor, "Made a password link")
    return reverse("reset-password", args=[secret])


def withdraw(person: User) -> None:
    PasswordReset.objects.filter(user=person).delete()


def find_reset(secret: str) -> PasswordReset:
    live = PasswordReset.objects.filter(digest=digest_of(secret), expires_at__gt=timezone.now())
    # Asked again, since the account may have joined another project after the link was made.
    if (reset := live.first()) and may_manage(reset.issued_by, reset.user):
        return reset
    raise Http404("This link has been used or has expired. Ask for a new one.")


@transaction.atomic
def use_reset(secret: str, password: str) -> None:
    """The new password also ends the account's sessions."""
    lock_accounts()
    reset = find_reset(secret)
    reset.delete()
    reset.user.set_password(password)
    reset.user.save(update_fields=["password"])
    reset.user.identities.all().delete()  # whoever had the account may have connected their own
    lift_lockout(username=reset.user.username)
    record_about(reset.user, reset.user, "Set a password by link")
