"""The app's own settings, with a gate at which a test can hold any of its processes."""

import gc

from django.db.backends.signals import connection_created

from labelapp.settings import *  # noqa: F403
from labelapp.settings.logs import LOGGING
from tests.faults import gates

gc.set_threshold(50_000)  # Collecting is a tenth of the time that a process takes to start.
LOGGING["loggers"]["celery.app.trace"] = {"level": "INFO"}  # a line for each message acted on
connection_created.connect(gates.watch)
