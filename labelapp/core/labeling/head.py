"""The top of a ranking, as rows, so that a claim costs the same whatever the pool's size."""

from collections.abc import Collection

import numpy as np
from django.db.models import QuerySet

from labelapp.base import prepared
from labelapp.base.columns import Column
from labelapp.core.labeling.selectors import still_to_ask
from labelapp.core.pools.models import Entry
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Candidate, Queue

HEAD_SIZE = 100  # a claim passes over those that have been answered since the last refill
_MOST_PER_QUERY = 900


def replace_head(queue: Queue, order: np.ndarray) -> None:
    """The caller holds the project's lock."""
    queue.head.all().delete()
    _append(queue, order, start=0)


def extend_head(queue: Queue) -> None:
    """Drop what has been answered and add what comes next. The caller holds the lock."""
    assert queue.ranker
    queue.head.exclude(still_to_ask("image")).delete()
    _append(queue, arrays.order_to_serve(queue.ranker), start=queue.head_end)


def return_to_heads(image_id: int) -> None:
    """For when a labelled image must be asked again: any head may have gone past it."""
    copies = list(Entry.objects.filter(image=image_id).values_list("id", "pool", "index"))
    ranked = Queue.objects.filter(pool__in={pool for _, pool, _ in copies}).exclude(ranker=None)
    for queue in ranked.select_related("ranker"):
        assert queue.ranker
        ranks = arrays.ranks(queue.ranker)
        passed = (
            Candidate(queue=queue, rank=int(ranks[index]) - 1, entry_id=entry, image_id=image_id)
            for entry, pool, index in copies
            if pool == queue.pool_id and index < len(ranks) and ranks[index] <= queue.head_end
        )
        Candidate.objects.bulk_create(passed, ignore_conflicts=True)


def _append(queue: Queue, order: np.ndarray | Column, start: int) -> None:
    candidates: list[Candidate] = []
    step = HEAD_SIZE
    while len(candidates) < HEAD_SIZE and start < len(order):
        indices = order[start : start + step].tolist()
        ranks = {index: start + n for n, index in enumerate(indices)}
        candidates += (
            Candidate(queue_id=queue.pk, rank=ranks[index], entry_id=entry, image_id=image)
            for entry, index, image in _unanswered(queue.pool_id, ranks)
        )
        start, step = start + len(ranks), min(2 * step, _MOST_PER_QUERY)
    candidates.sort(key=lambda candidate: candidate.rank)
    if len(candidates) > HEAD_SIZE:
        candidates, start = candidates[:HEAD_SIZE], candidates[HEAD_SIZE].rank
    Candidate.objects.bulk_create(candidates, ignore_conflicts=True)
    queue.head_end, queue.head_is_whole = start, start >= len(order)
    queue.save(update_fields=["head_end", "head_is_whole"])


@prepared.select
def _unanswered(pool_id: int, indices: Collection[int]) -> QuerySet[Entry, tuple[int, int, int]]:
    rows = Entry.objects.filter(still_to_ask("image"), pool=pool_id, index__in=indices)
    return rows.values_list("id", "index", "image")
