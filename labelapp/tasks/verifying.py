"""Steps of robustness checks, which load torch."""

from typing import Any

from labelapp.core.jobs.celery_tasks import step_task
from labelapp.core.jobs.models import Task
from labelapp.core.jobs.worker import Work


@step_task(Task.PREDICT_CHECKED_IMAGES)
def predict_checked_images(work: Work, **arguments: Any) -> None:
    from labelapp.features.robustness import verifying

    verifying.predict_images(work, **arguments)


@step_task(Task.VERIFY_IMAGE)
def verify_image(work: Work, **arguments: Any) -> None:
    from labelapp.features.robustness import verifying

    verifying.verify_image(work, **arguments)
