"""Sends one Celery message for each step, when the step is next in its lane.

A broker delivers in the order sent. If a job's thousand chunks were all sent at once, no short job
could pass them. So only a lane's next few steps have a message, and more follow as those are taken.
"""

import logging
import threading
from datetime import timedelta

from django.conf import settings
from django.db import Error, connection, transaction

from labelapp.base.broker import app
from labelapp.core.jobs import clock, presence
from labelapp.core.jobs.models import LANE_OF, Lane, Step

logger = logging.getLogger(__name__)

LOST_AFTER = timedelta(seconds=3)  # a message that an idle worker has still not received

_RECONNECT_ONCE = {"max_retries": 1, "interval_start": 0}  # The broker may have restarted.
_publishers = threading.BoundedSemaphore(8)  # threads that may be waiting for the broker


def route(name: str, *_: object, **__: object) -> dict[str, str]:
    """Celery's router. What is not a step is periodic, and runs in the ranking lane."""
    return {"queue": LANE_OF.get(name, Lane.RANKING).value}


def next_steps(lane: str) -> list[Step]:
    """One for each live worker, the lowest turns first."""
    waiting = Step.objects.available().filter(lane=lane).order_by("turn", "id")
    return list(waiting[: max(1, len(presence.live_names(lane)))])


def accept(lane: str, job_id: int, step_id: int) -> Step | None:
    """The step of a message, if it is still next. One that was overtaken is sent again later."""
    for step in next_steps(lane):
        if (step.job_id, step.pk) == (job_id, step_id):
            return step
    Step.objects.filter(pk=step_id).exclude(sent_at=None).update(sent_at=None)
    return None


def send_next_steps(lane: str, *, resend: bool = False) -> None:
    """Those without a message. It never fails its caller: the sweeper makes up for a loss."""
    try:
        steps = _mark_as_sent(lane, resend)
    except Error as error:
        logger.warning("Could not look for %s steps to send: %r", lane, error)
        connection.close()  # A sweeper's thread would keep a dead one for ever.
        return
    if not steps:
        return
    if settings.BROKER_IS_EMBEDDED:
        _publish(steps)
    elif _publishers.acquire(blocking=False):  # A server may be away, and no request waits for it.
        threading.Thread(target=_publish_and_release, args=[steps], daemon=True).start()


def _mark_as_sent(lane: str, resend: bool) -> list[Step]:
    now = clock.now()

    def is_due(step: Step) -> bool:
        return step.sent_at is None or (resend and step.sent_at < now - LOST_AFTER)

    if not (due := [step.pk for step in next_steps(lane) if is_due(step)]):
        return []
    with transaction.atomic():
        # The steps may be any project's, so this passes over locked rows and waits for none.
        locked = Step.objects.available().filter(pk__in=due).select_for_update(skip_locked=True)
        steps = list(filter(is_due, locked.order_by("turn", "id")))
        Step.objects.filter(pk__in=[step.pk for step in steps]).update(sent_at=now)
    return steps


def _publish_and_release(steps: list[Step]) -> None:
    _publish(steps)
    _publishers.release()


def _publish(steps: list[Step]) -> None:
    try:
        for step in steps:
            ids = {"job_id": step.job_id, "step_id": step.pk}
            app.send_task(step.task, kwargs=ids, retry_policy=_RECONNECT_ONCE)
    except Exception as error:
        logger.warning("Could not send a step to the %s workers: %r", steps[0].lane, error)
