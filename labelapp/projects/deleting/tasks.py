from labelapp.celery import app
from labelapp.jobs.models import Lane
from labelapp.projects.deleting import erasing, storage
from labelapp.projects.deleting.models import Deletion

SECOND_PASS_AFTER_SECONDS = 600
ERASING_EVERY_SECONDS = 10


@app.task
def go_on_erasing() -> None:
    """For half of the time, which leaves the worker's other half to retrains."""
    if deletion := Deletion.objects.order_by("id").first():
        erasing.erase(deletion.pk, ERASING_EVERY_SECONDS / 2)


app.add_periodic_task(
    ERASING_EVERY_SECONDS, go_on_erasing.s(), name="erase", expires=ERASING_EVERY_SECONDS
)


@app.task
def remove_stored(paths: list[str]) -> None:
    storage.remove(paths)


def remove_again_later(paths: list[str]) -> None:
    """A step that was running may write one more file before it finds that its job is gone."""
    app.send_task(
        remove_stored.name,
        args=[[path for path in paths if path.count("/") == 1]],  # the folders
        queue=Lane.RANKING.value,
        countdown=SECOND_PASS_AFTER_SECONDS,
        retry=False,
    )
