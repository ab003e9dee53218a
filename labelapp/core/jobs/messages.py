"""The one message that jobs send: "look for steps in this lane"."""

import logging
import threading
from collections import defaultdict

from django.conf import settings
from kombu import Queue

from labelapp.base.broker import app

logger = logging.getLogger(__name__)

_sending: defaultdict[str | Queue, threading.Lock] = defaultdict(threading.Lock)


def send(lane: str, queue: str | Queue) -> None:
    """The sweeper makes up for one that is lost. Nothing waits for Redis, which may be away."""
    if not settings.CELERY_BROKER_URL.startswith("redis"):
        _publish(lane, queue)
    elif _sending[queue].acquire(blocking=False):

        def publish() -> None:
            _publish(lane, queue)
            _sending[queue].release()

        threading.Thread(target=publish, daemon=True).start()


def _publish(lane: str, queue: str | Queue) -> None:
    try:
        app.send_task("labelapp.core.jobs.tasks.work", args=[lane], queue=queue, retry=False)
    except Exception as error:
        logger.warning("Could not wake the %s workers: %r", lane, error)
