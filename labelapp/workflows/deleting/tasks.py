from labelapp.base.broker import app
from labelapp.workflows.deleting import erasing
from labelapp.workflows.deleting.models import Deletion

ERASING_EVERY_SECONDS = 10


@app.task
def go_on_erasing() -> None:
    """For half of the time, which leaves the worker's other half to retrains."""
    if deletion := Deletion.objects.order_by("id").first():
        erasing.erase(deletion.pk, ERASING_EVERY_SECONDS / 2)


app.add_periodic_task(
    ERASING_EVERY_SECONDS, go_on_erasing.s(), name="erase", expires=ERASING_EVERY_SECONDS
)
