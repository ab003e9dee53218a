import uuid

from django.db import models

from labelapp.core.projects.models import Project


class EventType(models.TextChoices):
    JOB = "job.finished", "A job has ended: an import, a model's check, scoring"
    RETRAIN = "retrain.finished", "A retrain has ended"
    BATCH = "batch.flagged", "New images look unlike a pool's earlier ones"


class Webhook(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="webhooks")
    url = models.CharField(max_length=2000)
    events = models.JSONField()
    secret = models.CharField(max_length=100)  # kept whole, since signing needs it
    created_at = models.DateTimeField(auto_now_add=True)


class Delivery(models.Model):
    """One message to one webhook, with how its last attempt went."""

    class State(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    message_id = models.UUIDField(default=uuid.uuid4)  # the same in every attempt
    event = models.CharField(max_length=30)
    body = models.TextField()
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    attempts = models.PositiveSmallIntegerField(default=0)
    next_attempt_at = models.DateTimeField(null=True, db_index=True)  # null unless pending
    outcome = models.CharField(max_length=400, blank=True)  # in our words, never the receiver's
    created_at = models.DateTimeField(auto_now_add=True)
