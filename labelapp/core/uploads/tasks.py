from datetime import timedelta

from labelapp.base.broker import app
from labelapp.core.uploads import services


@app.task
def clear_abandoned() -> None:
    services.clear_abandoned()


app.add_periodic_task(timedelta(hours=1), clear_abandoned.s(), name="clear-uploads", expires=3600)
