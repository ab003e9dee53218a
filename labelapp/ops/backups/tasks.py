import logging
from datetime import timedelta

from labelapp.base.broker import app
from labelapp.base.errors import Conflict
from labelapp.ops.backups import cleaning

logger = logging.getLogger(__name__)

REPACKING_SECONDS = 30  # Retrains wait meanwhile.


@app.task
def clean_up() -> None:
    try:
        logger.info("%s", cleaning.clean_up(repacking_seconds=REPACKING_SECONDS))
    except Conflict as error:
        logger.warning("%s", error)


app.add_periodic_task(timedelta(hours=6), clean_up.s(), name="clean-up", expires=3600)
