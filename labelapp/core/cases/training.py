"""A queue's training picks, and which images may be trained on."""

from collections.abc import Iterator

import numpy as np
from django.db.models import QuerySet

from labelapp.base.errors import Conflict
from labelapp.core.cases.models import TrainingPicks
from labelapp.core.jobs.failures import refuse_failure
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Entry, Side
from labelapp.core.ranking.models import Queue
from prioritization.duplicates.groups import Membership

MOST_PICKS = 2000
_BATCH = 900


def picks_of(queue: Queue) -> TrainingPicks:
    stored = TrainingPicks.objects.filter(queue=queue).select_related("job").first()
    return stored or TrainingPicks(queue=queue)


def finished_picks(queue: Queue) -> list[int]:
    """Entry indices, the most useful first. Raises Conflict while a job picks them."""
    picks = picks_of(queue)
    if picks.job and picks.job.is_active:
        raise Conflict("The images are being picked. Ask again in a moment.")
    refuse_failure(picks.job, "No images were picked.")
    return picks.entries


def picked_entries(queue: Queue, indices: list[int]) -> Iterator[QuerySet[Entry]]:
    """In batches that one query can take."""
    for start in range(0, len(indices), _BATCH):
        yield pool_entries(queue.pool).filter(index__in=indices[start : start + _BATCH])


def exportable_picks(queue: Queue) -> np.ndarray:
    """Without those of which a held-out near-duplicate has been uploaded since."""
    picks = finished_picks(queue)
    safe = groups_to_train_on(queue.project_id, *picked_entries(queue, picks))
    return np.array([each for each in picks if each in safe], np.int64)


def groups_to_train_on(project_id: int, *entries: QuerySet[Entry]) -> dict[int, int]:
    """By index, the group of each entry whose export would expose no held-out image."""
    held_out = Side.objects.filter(project=project_id, is_held_out=True)
    touching = set(held_out.exclude(second_group=None).values_list("second_group", flat=True))

    def is_safe(group: int | None) -> bool:
        return group is None or not (group in touching or Membership(group).is_held_out)

    columns = ("index", "image__side__group", "image__side__second_group")
    sided = (each.filter(image__side__is_held_out=False).values_list(*columns) for each in entries)
    rows = (row for each in sided for row in each.iterator())
    return {index: group for index, group, second in rows if is_safe(group) and is_safe(second)}
