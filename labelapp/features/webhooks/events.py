"""Stores messages in the transaction that they tell of. Nothing here touches the network."""

import json
from typing import Any

from django.utils import timezone

from labelapp.core.jobs.models import Job, Task
from labelapp.core.ranking.models import Queue
from labelapp.features.webhooks.models import Delivery, EventType, Webhook

TEST_EVENT = "webhook.test"


def announce_ended(job: Job, **_: Any) -> None:
    if job.first_task in (Task.REFRESH_DASHBOARD, Task.FIND_THEMES, Task.RANK_SUSPECTS):
        return  # one ends every few seconds while a lead watches
    if job.first_task == Task.CHECK_BATCHES and job.state == Job.State.DONE:
        return  # it has an event of its own, if there is anything to tell
    event = EventType.RETRAIN if job.is_retrain else EventType.JOB
    if listeners := _listeners(job.project_id, event):
        data = _facts(job)
        for webhook in listeners:
            enqueue(webhook, event, data)


def announce_batch(project_id: int, facts: dict[str, Any], **_: Any) -> None:
    for webhook in _listeners(project_id, EventType.BATCH):
        enqueue(webhook, EventType.BATCH, facts)


def _listeners(project_id: int, event: EventType) -> list[Webhook]:
    return [each for each in Webhook.objects.filter(project_id=project_id) if event in each.events]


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
