import logging
import threading
import time
from collections.abc import Callable

from django.db import connection

from labelapp.base.outages import is_database_away

logger = logging.getLogger(__name__)


def repeat(action: Callable[[], object], seconds: float) -> None:
    """In a thread of a worker's main process, which runs no steps and so holds none up."""

    def loop() -> None:
        while True:
            try:
                action()
            except Exception as error:
                is_news = not is_database_away(error)  # which every thread meets at each turn
                logger.error("%s will be tried again: %s", action, error, exc_info=is_news)
                connection.close()
            time.sleep(seconds)

    threading.Thread(target=loop, daemon=True).start()
