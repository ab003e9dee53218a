"""Stores messages in the transaction that they tell of. Nothing here touches the network."""

import json
from typing import Any

from django.utils import timezone

from labelapp.core.jobs.models import Job, Task
from labelapp.core.ranking.models import Queue
from labelapp.features.webhooks.models import Delivery, EventType, Webhook

TEST_EVENT = "webhook.test"


def announce_ended(job: Job, **_: Any) -> None:
    if job.first_task == Task.REFRESH_DASHBOARD:
        return  # one ends every few seconds while a lead watches
    event = EventType.RETRAIN if job.is_retrain else EventType.JOB
    webhooks = Webhook.objects.filter(project_id=job.project_id)
    if listeners := [webhook for webhook in webhooks if event in webhook.events]:
        data = _facts(job)
        for webhook in listeners:
            enqueue(webhook, event, data)


def enqueue(webhook: Webhook, event: str, data: dict[str, Any]) -> Delivery:
    now = timezone.now()
    data = {"project": webhook.project_id, **data}
    body = json.dumps({"type": event, "timestamp": now.isoformat(), "data": data})
    return webhook.deliveries.create(event=event, body=body, next_attempt_at=now)


def _facts(job: Job) -> dict[str, Any]:
    queues = Queue.objects.filter(job=job)
    if job.is_retrain:
        queues = Queue.objects.filter(pk=job.first_arguments["queue_id"])
    queue, version = queues.values_list("pk", "ranker__version").first() or (None, None)
    return {
        "job": job.pk,
        "title": job.title,
        "state": job.state,
        "error": job.error or None,
        "warnings": job.warnings,
        "queue": queue,
        "ranker_version": version,
    }
