from collections.abc import Collection

from django.db import transaction
from django.db.models import QuerySet

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_jobs
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.projects.models import Project
from labelapp.features.webhooks.events import TEST_EVENT, enqueue
from labelapp.features.webhooks.models import Delivery, EventType, Webhook
from labelapp.features.webhooks.signing import new_secret
from labelapp.features.webhooks.targets import allowed_target, parse_target
from prioritization.errors import InputError

MAX_WEBHOOKS = 10


@transaction.atomic
def add_webhook(user: User, project: Project, url: str, events: Collection[str]) -> Webhook:
    allowed_target(url)
    if not events:
        raise InputError(f"Choose at least one event: {' or '.join(EventType.values)}.")
    lock_jobs(project.pk)
    if project.webhooks.count() >= MAX_WEBHOOKS:
        raise Conflict(f"A project can have {MAX_WEBHOOKS} webhooks. Remove one first.")
    webhook = project.webhooks.create(url=url, events=sorted(set(events)), secret=new_secret())
    _record(user, "Added a webhook", webhook)
    return webhook


@transaction.atomic
def remove_webhook(user: User, webhook: Webhook) -> None:
    lock_jobs(webhook.project_id)  # A job that ends now may be storing a delivery for it.
    _record(user, "Removed a webhook", webhook)
    webhook.delete()


@transaction.atomic
def send_test(user: User, webhook: Webhook) -> Delivery:
    allowed_target(webhook.url)
    _record(user, "Tested a webhook", webhook)
    return enqueue(webhook, TEST_EVENT, {})


def recent_deliveries(webhook: Webhook, count: int) -> QuerySet[Delivery]:
    return webhook.deliveries.order_by("-id")[:count]


def _record(user: User, action: str, webhook: Webhook) -> None:
    # The host alone: many receivers have a secret in the path.
    record(
        user, action, f"webhook {webhook.pk} to {parse_target(webhook.url).host}", webhook.project
    )
