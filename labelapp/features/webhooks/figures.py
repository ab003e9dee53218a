"""Adds a queue's accuracy to a stored message."""

import json
from dataclasses import asdict

from labelapp.core.labeling.evidence import results_of
from labelapp.core.labeling.exposed import exposed_part
from labelapp.core.ranking.models import Queue
from labelapp.features.webhooks.models import Delivery


def add_figures(delivery: Delivery) -> None:
    """At the first attempt. It reads every label, which is too slow for a job's transaction."""
    message = json.loads(delivery.body)
    if "queue" not in message["data"] or "accuracy" in message["data"]:
        return
    queue = Queue.objects.filter(pk=message["data"]["queue"]).select_related("ranker").first()
    message["data"] |= {"accuracy": None, "exposed": None}
    if queue:
        results = results_of(queue)
        figures = {"accuracy": results.accuracy, "exposed": exposed_part(queue, results)}
        message["data"] |= {name: asdict(each) for name, each in figures.items() if each}
    delivery.body = json.dumps(message)
    Delivery.objects.filter(pk=delivery.pk).update(body=delivery.body)
