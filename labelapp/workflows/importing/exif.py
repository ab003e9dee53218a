"""Stores the dates and cameras of a pool's photographs, a few seconds' worth in each step."""

import time
from contextlib import suppress

from labelapp.base import files
from labelapp.core.jobs.models import Job
from labelapp.core.jobs.services import add_steps
from labelapp.core.jobs.worker import Work
from labelapp.core.metadata.exif import reading_step
from labelapp.core.metadata.models import ExifReading
from labelapp.core.metadata.storing import EXIF_COLUMNS, TooManyValues, save_columns, with_cells
from labelapp.core.pools.content import file_batches, images_between
from labelapp.core.pools.models import Pool
from prioritization.exchange.metadata_tables import Cells, clean_cell
from prioritization.images.exif import Shot, shot_of

STEP_SECONDS = 5
IMAGES_AT_ONCE = 256


def read_exif(work: Work, *, pool_id: int) -> None:
    reading = ExifReading.objects.select_related("pool").get(pool=pool_id)
    pool, start, deadline = reading.pool, reading.size, time.monotonic() + STEP_SECONDS
    shots, stop = list[Shot](), start
    while stop < pool.size and (stop == start or time.monotonic() < deadline):
        first, stop = stop, min(stop + IMAGES_AT_ONCE, pool.size)
        shots += _shots(pool, first, stop)
    with files.deleted_on_error() as written:
        columns = []
        for name, texts in zip(EXIF_COLUMNS, zip(*shots, strict=True), strict=False):
            with suppress(TooManyValues):
                if any(texts):
                    cells = Cells.of(map(clean_cell, texts), start)
                    columns.append(with_cells(pool, name, cells, written))
        with work.atomic():
            save_columns(columns)
            ExifReading.objects.filter(pool=pool).update(size=stop)
            Job.objects.filter(pk=work.job.pk).update(done=stop, total=pool.size)
            if stop < pool.size and not work.job.steps.exclude(pk=work.step.pk).exists():
                following = reading_step(pool_id)
                following.phase = work.step.phase + 1
                add_steps(work.job, [following])


def _shots(pool: Pool, start: int, stop: int) -> list[Shot]:
    lost: list[int] = []
    batches = file_batches(images_between(pool.pk, start, stop), lost=lost)
    shots = [shot_of(data) for batch in batches for data in batch]
    for position in lost:
        shots.insert(position, shot_of(b""))
    return shots
