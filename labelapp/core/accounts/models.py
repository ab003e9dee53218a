from django.contrib.auth.models import AbstractUser
from django.db import models

from labelapp.base.digests import digest_of


class User(AbstractUser):
    """`is_superuser` marks a site admin."""

    # Raised to end every session for good: reactivating an account must not revive them.
    session_epoch = models.PositiveIntegerField(default=0)

    def get_session_auth_hash(self) -> str:
        return digest_of(f"{super().get_session_auth_hash()}:{self.session_epoch}")


class Token(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=200)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_on = models.DateField(null=True)


class PasswordReset(models.Model):
    """A one-time link that sets an account's password."""

    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    issued_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()


class Identity(models.Model):
    """Someone at an OpenID Connect provider, who may sign in as this user."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=255)
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="unique_identity")
        ]


class SentForm(models.Model):
    """A form that was posted, so that `web.once` can tell a repeat."""

    digest = models.CharField(max_length=64, primary_key=True)
    sent_at = models.DateTimeField(auto_now_add=True, db_index=True)
    editor = models.BigIntegerField(null=True, db_index=True)  # its user, if it edits shared values
    response = models.TextField(blank=True)  # encrypted; empty until its view has finished
