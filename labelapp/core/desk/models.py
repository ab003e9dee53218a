from django.db import models

from labelapp.core.accounts.models import User
from labelapp.core.pools.models import Image


class Note(models.Model):
    """A remark for the leads. Other annotators never see it: it could sway a second answer."""

    image = models.ForeignKey(Image, models.CASCADE, related_name="notes")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = models.TextField()
    key = models.CharField(max_length=200, blank=True)  # a resend stores nothing new
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["image", "user", "key"], condition=~models.Q(key=""), name="unique_note_key"
            )
        ]


class Keymap(models.Model):
    """The keys that a person chose in place of the default ones."""

    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    keys = models.JSONField(default=dict)  # from an action's name to a KeyboardEvent.code
