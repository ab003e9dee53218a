from typing import Any, NoReturn

from django.db import models


def _refuse(*arguments: Any, **options: Any) -> NoReturn:
    raise TypeError("The audit log is append-only.")


class _AppendOnly(models.QuerySet["Event"]):
    update = delete = _refuse


class Event(models.Model):
    """Who did what to what. It holds names and no foreign key, so it outlives what it is about."""

    at = models.DateTimeField(auto_now_add=True)
    actor = models.CharField(max_length=150, blank=True)  # empty if nobody was signed in
    by_token = models.BooleanField(default=False)
    action = models.CharField(max_length=100)
    target = models.TextField(blank=True)
    project_id = models.BigIntegerField(null=True, db_index=True)
    project_name = models.CharField(max_length=200, blank=True)

    objects = _AppendOnly.as_manager()
    delete = _refuse

    def save(self, **options: Any) -> None:
        if not self._state.adding:
            _refuse()
        super().save(**options)
