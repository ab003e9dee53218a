from datetime import datetime
from typing import Any

from ninja import Router, Schema

from labelapp.core.projects.models import Project, Role
from labelapp.features.webhooks import services
from labelapp.features.webhooks.models import Delivery, EventType, Webhook
from labelapp.web.access import fetch
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import ShortList

router = Router(tags=["Webhooks"])


class NewWebhook(Schema):
    url: str
    events: ShortList[EventType] = list(EventType)


class WebhookOut(NewWebhook):
    id: int


class WebhookWithSecret(WebhookOut):
    secret: str


class DeliveryOut(Schema):
    id: int
    event: str
    state: Delivery.State
    attempts: int
    outcome: str
    created_at: datetime
    next_attempt_at: datetime | None


@router.post(
    "/projects/{int:project_id}/webhooks",
    response=WebhookWithSecret,
    auth=needs(Project, Role.ADMIN),
)
def add_webhook(request: SignedInRequest, project_id: int, body: NewWebhook) -> Webhook:
    """Admins only, like every call on webhooks. The host must be in LABELAPP_WEBHOOK_HOSTS.

    `secret` verifies messages as Standard Webhooks describes, and is not shown again.
    """
    project = fetch(request.user, Project, project_id, Role.ADMIN)
    return services.add_webhook(request.user, project, body.url, body.events)


@router.get("/projects/{int:project_id}/webhooks", response=list[WebhookOut])
def list_webhooks(request: SignedInRequest, project_id: int) -> Any:
    """Without their secrets."""
    return fetch(request.user, Project, project_id, Role.ADMIN).webhooks.order_by("id")


@router.delete("/webhooks/{int:webhook_id}", response={204: None})
def remove_webhook(request: SignedInRequest, webhook_id: int) -> None:
    """Its pending deliveries go too."""
    webhook = fetch(request.user, Webhook, webhook_id, Role.ADMIN, if_archived=True)
    services.remove_webhook(request.user, webhook)


@router.post("/webhooks/{int:webhook_id}/test", response=DeliveryOut)
def test_webhook(request: SignedInRequest, webhook_id: int) -> Delivery:
    """Queues one `webhook.test` message, which is not retried."""
    return services.send_test(request.user, fetch(request.user, Webhook, webhook_id, Role.ADMIN))


@router.get("/webhooks/{int:webhook_id}/deliveries", response=list[DeliveryOut])
def list_deliveries(request: SignedInRequest, webhook_id: int) -> Any:
    """The last 100, the newest first."""
    return services.recent_deliveries(fetch(request.user, Webhook, webhook_id, Role.ADMIN), 100)
