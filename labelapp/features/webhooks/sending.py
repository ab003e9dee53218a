"""Sends stored deliveries, at least once each, and tries again with growing pauses."""

import contextlib
import http.client
import socket
import ssl
import time
from datetime import timedelta

from django.utils import timezone

from labelapp.features.webhooks.events import TEST_EVENT
from labelapp.features.webhooks.figures import add_figures
from labelapp.features.webhooks.models import Delivery
from labelapp.features.webhooks.signing import signed_headers
from labelapp.features.webhooks.targets import Target, allowed_target
from prioritization.errors import InputError

TIMEOUT_SECONDS = 5
PAUSES = [timedelta(seconds=each) for each in (10, 60, 300, 1800, 7200, 21600)]
TAKEN_FOR = timedelta(minutes=1)  # after which a sender that died is replaced
KEPT_FOR = timedelta(days=30)
_CAUSES: dict[type[Exception], str] = {
    TimeoutError: "No answer in time.",
    socket.gaierror: "The host's name was not found.",
    ssl.SSLError: "The secure connection failed. Check the receiver's certificate.",
    ConnectionRefusedError: "The connection was refused.",
    Exception: "The connection broke, or the answer was not HTTP.",
}


def send_due() -> None:
    while delivery := _take():
        add_figures(delivery)
        _attempt(delivery)


def forget_old_deliveries() -> None:
    Delivery.objects.filter(next_attempt_at=None, created_at__lt=timezone.now() - KEPT_FOR).delete()


def _take() -> Delivery | None:
    due = Delivery.objects.filter(next_attempt_at__lte=timezone.now())
    while delivery := due.select_related("webhook").order_by("attempts", "id").first():
        delivery.attempts += 1
        held = {"attempts": delivery.attempts, "next_attempt_at": timezone.now() + TAKEN_FOR}
        if due.filter(pk=delivery.pk, attempts=delivery.attempts - 1).update(**held):
            return delivery
    return None


def _attempt(delivery: Delivery) -> None:
    may_retry = delivery.event != TEST_EVENT and delivery.attempts <= len(PAUSES)
    state, next_attempt_at = Delivery.State.FAILED, None
    try:
        status = _post(allowed_target(delivery.webhook.url), delivery)
    except InputError as error:
        outcome, may_retry = str(error), False
    except (OSError, UnicodeError, http.client.HTTPException) as error:
        # The error's own text may quote what the receiver sent.
        outcome = next(text for kind, text in _CAUSES.items() if isinstance(error, kind))
    else:
        outcome = f"HTTP {status}{'. Redirects are not followed.' if status // 100 == 3 else ''}"
        if status // 100 == 2:
            state, may_retry = Delivery.State.DELIVERED, False
    if may_retry:
        state = Delivery.State.PENDING
        next_attempt_at = timezone.now() + PAUSES[delivery.attempts - 1]
    Delivery.objects.filter(pk=delivery.pk, attempts=delivery.attempts).update(
        state=state, outcome=outcome, next_attempt_at=next_attempt_at
    )


def _post(target: Target, delivery: Delivery) -> int:
    """http.client follows no redirect and uses no proxy. The answer's body is never read."""
    headers = {"Content-Type": "application/json", "User-Agent": "ActGraph-Labeler"}
    headers |= signed_headers(
        delivery.webhook.secret, f"msg_{delivery.message_id.hex}", int(time.time()), delivery.body
    )
    kind = http.client.HTTPSConnection if target.is_secure else http.client.HTTPConnection
    with contextlib.closing(kind(target.host, target.port, timeout=TIMEOUT_SECONDS)) as connection:
        connection.request("POST", target.path, delivery.body.encode(), headers)
        with connection.getresponse() as response:
            return response.status
