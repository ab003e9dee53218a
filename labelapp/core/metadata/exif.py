"""Reads the EXIF tags of a pool's images once someone looks, and so also those of older pools."""

from django.db import transaction

from labelapp.base.locks import lock_project
from labelapp.core.jobs.models import BACKGROUND_TURN, Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.metadata.models import ExifReading
from labelapp.core.pools.models import Pool


def request_exif(pool: Pool) -> Job | None:
    """The job that reads what is still unread, or None if nothing is."""
    reading = ExifReading.objects.filter(pool=pool).select_related("job").first() or ExifReading()
    if reading.size >= pool.size:
        return None
    return reading.job if reading.job and reading.job.is_active else _start(pool)


def reading_step(pool_id: int) -> Step:
    return Step(task=Task.READ_EXIF, arguments={"pool_id": pool_id}, turn=BACKGROUND_TURN)


@transaction.atomic
def _start(pool: Pool) -> Job:
    lock_project(pool.project_id)
    reading, _ = ExifReading.objects.get_or_create(pool=pool)
    if reading.job is None or not reading.job.is_active:
        title = f"Read the EXIF tags of {pool.title}"
        reading.job = start_job(pool.project_id, title, [reading_step(pool.pk)])
        reading.save(update_fields=["job"])
    return reading.job
