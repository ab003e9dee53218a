import logging.config
import os

from celery.signals import setup_logging
from django.conf import settings

from labelapp.base.broker import app

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "labelapp.settings")

app.autodiscover_tasks(["labelapp"])  # imports `labelapp.tasks` once Django is set up


@setup_logging.connect
def _log_as_the_web_server_does(**_: object) -> None:
    logging.config.dictConfig(settings.LOGGING)
