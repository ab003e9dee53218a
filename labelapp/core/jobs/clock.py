from datetime import datetime

from django.db import connection
from django.utils import timezone


def now() -> datetime:
    """By the database's clock. A worker whose own ran ahead would take steps that others hold."""
    if connection.vendor == "sqlite":  # one machine
        return timezone.now()
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        return cursor.fetchone()[0]
