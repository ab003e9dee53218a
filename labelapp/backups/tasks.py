import logging
from datetime import timedelta

from labelapp.backups import cleaning
from labelapp.celery import app
from labelapp.errors import Conflict

logger = logging.getLogger(__name__)

REPACKING_SECONDS = 30  # Retrains wait meanwhile.


@app.task
def clean_up() -> None:
    try:
        logger.info("%s", cleaning.clean_up(repacking_seconds=REPACKING_SECONDS))
    except Conflict as error:
        logger.warning("%s", error)


app.add_periodic_task(timedelta(hours=6), clean_up.s(), name="clean-up", expires=3600)
