"""Attaches a table's columns to a pool's images. A failed import changes nothing."""

import numpy as np
from django.conf import settings
from django.core.files.base import File
from django.db import transaction
from django.db.models import QuerySet

from labelapp.base import files
from labelapp.base.locks import lock_project
from labelapp.core.browsing.columns import RESERVED
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import refuse_failed_inputs, start_job
from labelapp.core.jobs.worker import Work
from labelapp.core.metadata.storing import EXIF_COLUMNS, TooManyValues, save_columns, with_cells
from labelapp.core.pools.matching import NamesInScope, Scope
from labelapp.core.pools.models import Pool
from labelapp.core.pools.services import first_job, running_imports
from prioritization.errors import InputError
from prioritization.exchange.metadata_tables import MOST_COLUMNS, NO_ROW, Cells, read_metadata


def metadata_jobs(pool: Pool) -> QuerySet[Job]:
    jobs = Job.objects.filter(project=pool.project_id, first_task=Task.IMPORT_METADATA)
    return jobs.filter(arguments__pool_id=pool.pk).order_by("id")


def upload_metadata(pool: Pool, upload: File, segment: Scope = None) -> Job:
    refuse_failed_inputs([first_job(pool)])
    if isinstance(segment, int) and not pool.segments.filter(pk=segment).exists():
        raise InputError(f"{pool.title} has no segment {segment}.")
    with files.deleted_on_error() as written:
        written.append(files.save_upload(upload))
        with transaction.atomic():
            lock_project(pool.project_id)
            earlier = metadata_jobs(pool).filter(state__in=Job.ACTIVE)
            return start_job(
                pool.project_id,
                f"Import metadata into {pool.title}",
                [Step(task=Task.IMPORT_METADATA)],
                waits_for=[*running_imports(pool), *earlier],
                cleanup=Task.DISCARD_LABEL_FILE,
                pool_id=pool.pk,
                upload=written[0],
                segment=segment,
            )


def import_metadata(work: Work, *, upload: str, pool_id: int, segment: Scope) -> None:
    pool = Pool.objects.get(pk=pool_id)
    # Rows meant for an addition that failed could match other images of the same names.
    refuse_failed_inputs([first_job(pool), *work.job.waits_for.filter(segment__pool=pool)])
    scope = NamesInScope(pool, segment)
    with files.local_path(upload) as path:
        table = read_metadata(path, scope.names, settings.POOL_LIMITS)
    scope.refuse_doubt(set(table.positions.tolist()))
    names = {x: f"{x} (table)" if x in RESERVED else x for x in table.columns}
    earlier = pool.columns.exclude(name__in=EXIF_COLUMNS).values_list("name", flat=True)
    if len({*earlier, *names.values()}) > MOST_COLUMNS:
        raise InputError(f"A pool takes at most {MOST_COLUMNS} columns. Remove some of its others.")
    notes = [
        f"The column {heading!r} is called {name!r}, since every pool has one of that name."
        for heading, name in names.items()
        if heading != name
    ]
    with files.deleted_on_error() as written:
        columns = []
        for heading, (texts, codes) in table.columns.items():
            cells = Cells(texts, np.pad(codes, (scope.start, 0), constant_values=NO_ROW))
            try:
                columns.append(with_cells(pool, names[heading], cells, written))
            except TooManyValues as error:
                notes.append(str(error))
        if not columns:
            raise InputError(" ".join(notes))
        notes += [f"The column {x.name!r} was kept as text. {x.doubt}" for x in columns if x.doubt]
        matched = len(table.positions)
        with work.atomic():
            save_columns(columns)
            own = Job.objects.filter(pk=work.job.pk)
            own.update(warnings=[*notes, *table.problems], done=matched, total=matched)
    work.spent_files.append(upload)
