"""Adding rows to a table of predictions, and the images that still lack one."""

import numpy as np
from django.core.files.base import File
from django.db import transaction

from labelapp.base import files
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import refuse_failed_inputs, start_job
from labelapp.core.pools.models import Pool
from labelapp.core.pools.services import running_imports
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from prioritization.errors import InputError


def upload_rows(user: User, model: ModelVersion, upload: File, pool: Pool | None) -> Job:
    """With a `pool`, they are for its images alone, whatever others have the same names."""
    if not model.is_table:
        raise InputError(f"{model.title} is no table of predictions, so it takes no rows.")
    if pool and pool.project_id != model.project_id:
        raise InputError("The model and the pool must belong to one project.")
    refuse_failed_inputs([model.job])
    with files.deleted_on_error() as written:
        written.append(files.save_upload(upload))
        return _start(user, model, written[0], pool)


@transaction.atomic
def _start(user: User, model: ModelVersion, upload: str, pool: Pool | None) -> Job:
    lock_project(model.project_id)
    earlier = model.project.jobs.filter(first_task=Task.ADD_TABLE_ROWS, state__in=Job.ACTIVE)
    model.revising_job = start_job(
        model.project_id,
        f"Add rows to {model.title}",
        [Step(task=Task.ADD_TABLE_ROWS)],
        waits_for=[model.job, *earlier, *(running_imports(pool) if pool else ())],
        cleanup=Task.DISCARD_TABLE_ROWS,
        upload=upload,
        model_id=model.pk,
        pool_id=pool.pk if pool else None,
        user_id=user.pk,
    )
    model.save(update_fields=["revising_job"])
    return model.revising_job


def entries_without_row(queue: Queue) -> np.ndarray:
    """Their indices."""
    return np.flatnonzero(arrays.without_row(queue.ranker) if queue.ranker else [])
