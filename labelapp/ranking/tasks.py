import tempfile

from celery.signals import worker_process_init
from django.conf import settings

from labelapp.celery import app
from labelapp.ranking import services


@worker_process_init.connect
def keep_scratch_files_on_disk(**signal: object) -> None:
    """The system's temporary folder is often in memory, and a pool's signals can take gigabytes."""
    tempfile.tempdir = str(settings.FILE_UPLOAD_TEMP_DIR)


@app.task
def retrain_stale_queues() -> None:
    services.retrain_stale_queues()
