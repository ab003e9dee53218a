"""Keeps a project's search for near-duplicates, so that a sync does not read every thumbnail."""

import tempfile
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from django.db.models import Exists, F, OuterRef, QuerySet

from labelapp.base import files
from labelapp.core.jobs.models import BACKGROUND_TURN, Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.models import Side, SideIndex
from prioritization.duplicates.search import Finder, saved_format
from prioritization.images.thumbnails import THUMBNAIL, as_array

LEAST_INDEXED, MOST_OUTSIDE = 8192, 1000
_BATCH = 900


@dataclass
class Seen:
    """The sides in a finder, by its rows."""

    ids: "array[int]" = field(default_factory=lambda: array("q"))
    groups: "array[int]" = field(default_factory=lambda: array("q"))


def request_if_due(project_id: int) -> None:
    """Once a sync would have many thumbnails to read. The caller has locked the project."""
    index = SideIndex.objects.filter(project_id=project_id, format=saved_format()).first()
    outside = Side.objects.filter(project_id=project_id, pk__gt=index.last_side if index else 0)
    # It is written whole, so a larger one waits for more.
    due = max(MOST_OUTSIDE, index.count // 100) if index else LEAST_INDEXED
    jobs = Job.objects.filter(project_id=project_id, first_task=Task.INDEX_SIDES)
    if outside.count() >= due and not jobs.filter(state__in=Job.ACTIVE).exists():
        step = Step(task=Task.INDEX_SIDES, turn=BACKGROUND_TURN)
        start_job(project_id, "Index the images, for quicker syncs", [step])


def restore(project_id: int, finder: Finder) -> Seen:
    """Fills a new finder from the project's index, if it has one that still holds."""
    index = SideIndex.objects.filter(project_id=project_id).first()
    if index is None or index.format != saved_format():
        return Seen()
    if Side.objects.filter(project_id=project_id, pk__lte=index.last_side).count() != index.count:
        forget(SideIndex.objects.filter(pk=index.pk))  # Images went while it was being made.
        return Seen()
    try:
        with files.local_path(index.file) as path, path.open("rb") as file:
            ids, groups = np.load(file), np.load(file)
            finder.restore(file, lambda rows: _thumbnails(ids[rows]))
    except FileNotFoundError:  # It has just been replaced, or is lost.
        forget(SideIndex.objects.filter(pk=index.pk))
        return Seen()
    return Seen(array("q", ids.tobytes()), array("q", groups.tobytes()))


def save(work: Work, finder: Finder, seen: Seen) -> None:
    project_id = work.job.project_id
    with tempfile.TemporaryFile() as file, files.deleted_on_error() as written:
        for column in (seen.ids, seen.groups):
            np.save(file, np.array(column, np.int64))
        finder.save(file)
        written.append(files.save_written(f"packs/{project_id}", file))
        with work.atomic():
            forget(SideIndex.objects.filter(project_id=project_id))
            SideIndex.objects.create(
                project_id=project_id,
                file=written[0],
                format=saved_format(),
                last_side=seen.ids[-1],
                count=len(seen.ids),
            )


def forget_images(image_ids: Sequence[int]) -> None:
    """Before they are deleted, or their thumbnails change. The next sync makes the index again."""
    sides = Side.objects.filter(image__in=image_ids).alias(owner=F("project") + 0)
    held = sides.filter(owner=OuterRef("project"), pk__lte=OuterRef("last_side"))
    forget(SideIndex.objects.filter(Exists(held)))


def forget(indexes: QuerySet[SideIndex]) -> None:
    if names := list(indexes.values_list("file", flat=True)):
        files.delete_on_commit(*names)
        SideIndex.objects.filter(file__in=names).delete()


def _thumbnails(side_ids: np.ndarray) -> np.ndarray:
    """A blank one for an image that has been deleted meanwhile."""
    wanted = np.unique(side_ids).tolist()
    found: dict[int, Any] = {}
    for start in range(0, len(wanted), _BATCH):
        sides = Side.objects.filter(pk__in=wanted[start : start + _BATCH])
        found |= dict(sides.values_list("id", "thumbnail"))
    return as_array(found.get(each, bytes(THUMBNAIL.itemsize)) for each in side_ids.tolist())
