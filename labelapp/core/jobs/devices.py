"""Where a job's models ran, and whether a worker can use the device that it was given."""

import contextlib
import functools
import subprocess
import sys
from collections.abc import Iterator
from contextvars import ContextVar

from django.conf import settings
from django.db import transaction

from labelapp.base.locks import lock_jobs
from labelapp.core.jobs.models import Job

_job: ContextVar[Job | None] = ContextVar("job", default=None)


@contextlib.contextmanager
def recorded_in(job: Job) -> Iterator[None]:
    token = _job.set(job)
    try:
        yield
    finally:
        _job.reset(token)


def record(device: str, precision: str, warning: str | None = None) -> None:
    """For whatever hands a model to a step. The job gets the warning once."""
    used, job = {"device": device, "precision": precision}, _job.get()
    if job is None or (used in job.devices and warning in (None, *job.warnings)):
        return
    with transaction.atomic():
        lock_jobs(job.project_id)
        stored = Job.objects.filter(pk=job.pk).first()
        if stored is None:  # Deleted meanwhile, which the step finds out when it commits.
            return
        if used not in stored.devices:
            stored.devices.append(used)
        if warning and warning not in stored.warnings:
            stored.warnings.append(warning)
        stored.save(update_fields=["devices", "warnings"])
    job.devices = stored.devices


@functools.cache
def problem() -> str | None:
    """Why LABELAPP_DEVICE does not work. A child tries it, so that this process loads no torch."""
    if settings.DEVICE in (None, "cpu"):
        return None
    command = [sys.executable, "-m", "prioritization.classifiers.devices", str(settings.DEVICE)]
    trial = subprocess.run(command, cwd=settings.PACKAGE_DIR.parent, capture_output=True, text=True)
    if trial.returncode == 0:
        return None
    reason = trial.stderr.strip().rpartition("\n")[2] or f"Trying it crashed ({trial.returncode})."
    return f"LABELAPP_DEVICE={settings.DEVICE} does not work. {reason}"
