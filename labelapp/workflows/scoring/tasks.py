import tempfile

from celery.signals import worker_process_init
from django.conf import settings

from labelapp.base.broker import app
from labelapp.core.labeling import retrains


@worker_process_init.connect
def keep_scratch_files_on_disk(**signal: object) -> None:
    """The system's temporary folder is often in memory, and a pool's signals can take gigabytes."""
    tempfile.tempdir = str(settings.FILE_UPLOAD_TEMP_DIR)


@app.task
def retrain_stale_queues() -> None:
    retrains.retrain_stale_queues()
