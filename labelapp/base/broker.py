"""The Celery app, for whatever sends or defines a task. `labelapp.celery` starts workers on it."""

from celery import Celery

app = Celery("labelapp")
app.config_from_object("django.conf:settings", namespace="CELERY")
