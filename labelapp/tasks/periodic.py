"""What beat asks for. These run in the ranking lane, between its steps."""

import logging

from django.conf import settings

from labelapp.base.broker import app
from labelapp.base.errors import Conflict
from labelapp.core.labeling import retrains
from labelapp.core.pools import sources
from labelapp.core.uploads import services as uploads
from labelapp.features.webhooks import sending
from labelapp.ops.backups import cleaning
from labelapp.workflows.deleting import erasing
from labelapp.workflows.deleting.models import Deletion

logger = logging.getLogger(__name__)

HOUR = 3600
ERASING_EVERY_SECONDS = 10
REPACKING_SECONDS = 30  # Retrains wait meanwhile.


@app.task(name="periodic.retrain_stale_queues")
def retrain_stale_queues() -> None:
    retrains.retrain_stale_queues()


@app.task(name="periodic.sync_sources")
def sync_sources() -> None:
    sources.sync_those_due()


@app.task(name="periodic.erase_deleted")
def erase_deleted() -> None:
    """For half of the time, which leaves the worker's other half to retrains."""
    if deletion := Deletion.objects.order_by("id").first():
        erasing.erase(deletion.pk, ERASING_EVERY_SECONDS / 2)


@app.task(name="periodic.clear_abandoned_uploads")
def clear_abandoned_uploads() -> None:
    uploads.clear_abandoned()


@app.task(name="periodic.forget_old_deliveries")
def forget_old_deliveries() -> None:
    sending.forget_old_deliveries()


@app.task(name="periodic.clean_up_files")
def clean_up_files() -> None:
    try:
        logger.info("%s", cleaning.clean_up(repacking_seconds=REPACKING_SECONDS))
    except Conflict as error:
        logger.warning("%s", error)


for task, seconds in (
    (retrain_stale_queues, settings.RETRAIN_EVERY_SECONDS),
    (erase_deleted, ERASING_EVERY_SECONDS),
    (sync_sources, 60),
    (clear_abandoned_uploads, HOUR),
    (forget_old_deliveries, HOUR),
    (clean_up_files, 6 * HOUR),
):
    # A message expires when the next is due, so a worker that was away does not run them all.
    app.add_periodic_task(seconds, task.s(), name=task.name, expires=seconds)
