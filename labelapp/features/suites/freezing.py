"""Copies a pool's settled labels into a suite."""

import numpy as np
from django.conf import settings
from django.db import connection, transaction
from django.db.models import Q

from labelapp.base.errors import Conflict, clean_name
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.jobs.models import Job, Task
from labelapp.core.labeling.selectors import labelled_entries
from labelapp.core.pools.models import Pool
from labelapp.core.pools.services import running_imports
from labelapp.core.ranking.arrays import predicted_classes
from labelapp.features.suites.models import Suite, SuiteEntry
from labelapp.workflows.importing.labels import label_jobs
from prioritization.errors import InputError
from prioritization.labels import NO_CLASS, is_bug


def freeze(user: User, pool: Pool, name: str, *, bugs_of: ModelVersion | None = None) -> Suite:
    """Every settled label or, with `bugs_of`, those that differ from that model's prediction."""
    name = clean_name(name, "A suite's name")
    _refuse_running_imports(pool)
    pool.refresh_from_db()
    # One query sees one moment's labels, so labelling need not wait while they are read.
    columns = ("index", "file_name", "image", "image__label__category")
    rows = list(labelled_entries(pool).order_by("index").values_list(*columns))
    if not rows:
        raise Conflict(f"{pool.title} has no settled label to freeze. Label some of its images.")
    if bugs_of:
        predicted = _predictions(bugs_of, pool)
        rows = [row for row in rows if is_bug(row[-1] or NO_CLASS, predicted[row[0]])]
        if not rows:
            raise Conflict(f"{bugs_of.title} has no known bug in {pool.title} to freeze.")
    suite = Suite(
        project_id=pool.project_id,
        name=name,
        size=len(rows),
        chunk_size=settings.CHUNK_IMAGES,
        pool_name=pool.name,
        pool_size=pool.size,
        bugs_of=bugs_of.name if bugs_of else "",
        created_by=user,
    )
    with transaction.atomic():
        lock_project(pool.project_id)
        if pool.project.suites.filter(name=name).exists():
            raise Conflict(f"There is a suite {name!r} already. Give each its own name.")
        suite.save()
        _insert_entries([(suite.pk, index, *row[1:]) for index, row in enumerate(rows)])
        record(user, "Froze a suite", name, pool.project)
    return suite


def _insert_entries(rows: list[tuple[int | str | None, ...]]) -> None:
    """Labelling waits for this, and `bulk_create` takes several times as long."""
    table = connection.ops.quote_name(SuiteEntry._meta.db_table)
    columns = 'suite_id, "index", file_name, image_id, category_id'
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {table} ({columns}) VALUES (%s, %s, %s, %s, %s)", rows)


def _refuse_running_imports(pool: Pool) -> None:
    """A suite would keep, for good, whatever part of their labels had arrived."""
    labels = label_jobs(pool.project_id).filter(state__in=Job.ACTIVE)
    labels = labels.filter(Q(arguments__pool_id=pool.pk) | Q(first_task=Task.UNDO_IMPORT))
    if job := running_imports(pool).first() or labels.first():
        raise Conflict(f'"{job.title}" is still running. Freeze the labels once it has ended.')


def _predictions(model: ModelVersion, pool: Pool) -> np.ndarray:
    if model.project_id != pool.project_id:
        raise InputError("The model and the pool must belong to one project.")
    for queue in pool.queues.filter(model=model, ranker__revision=model.revision):
        if queue.ranker and len(predicted := predicted_classes(queue.ranker)) >= pool.size:
            return predicted
    raise Conflict(
        f"{model.title} has not been scored on all of {pool.title}, so its bugs are not known. "
        "Start a queue for the two, or wait until theirs has opened."
    )
