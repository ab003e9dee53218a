from typing import Any

from celery.signals import worker_ready

from labelapp.base.broker import app
from labelapp.core.jobs.background import repeat
from labelapp.core.jobs.models import Lane
from labelapp.features.webhooks import sending

SENDERS = 3  # so that one slow receiver does not delay the others


@worker_ready.connect
def _start_senders(**_: Any) -> None:
    if Lane.RANKING in app.amqp.queues.consume_from:
        for _sender in range(SENDERS):
            repeat(sending.send_due, seconds=2)
        repeat(sending.forget_old_deliveries, seconds=3600)
