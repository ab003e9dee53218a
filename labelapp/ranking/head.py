"""The top of a ranking, as rows, so that a claim costs the same whatever the pool's size."""

import numpy as np

from labelapp.labeling.selectors import still_to_ask
from labelapp.pools.models import Entry
from labelapp.ranking import arrays
from labelapp.ranking.columns import Column
from labelapp.ranking.models import Candidate, Queue

HEAD_SIZE = 500


def replace_head(queue: Queue, order: np.ndarray) -> None:
    """The caller holds the project's lock."""
    queue.head.all().delete()
    _append(queue, order, start=0)


def extend_head(queue: Queue) -> None:
    """Drop what has been answered and add what comes next. The caller holds the lock."""
    assert queue.ranker
    queue.head.exclude(still_to_ask("image")).delete()
    _append(queue, arrays.order_to_serve(queue.ranker), start=queue.head_end)


def restart_heads(project_id: int) -> None:
    """For when a labelled image must be asked again: it may lie before the end of any head."""
    Queue.objects.filter(project_id=project_id).update(head_end=0, head_is_whole=False)


def _append(queue: Queue, order: np.ndarray | Column, start: int) -> None:
    added = 0
    while added < HEAD_SIZE and start < len(order):
        ranks = {int(index): start + n for n, index in enumerate(order[start : start + HEAD_SIZE])}
        rows = Entry.objects.filter(still_to_ask("image"), pool_id=queue.pool_id, index__in=ranks)
        candidates = [
            Candidate(queue_id=queue.pk, rank=ranks[index], entry_id=entry, image_id=image)
            for entry, index, image in rows.values_list("id", "index", "image")
        ]
        Candidate.objects.bulk_create(candidates, ignore_conflicts=True)
        added += len(candidates)
        start += len(ranks)
    queue.head_end, queue.head_is_whole = start, start >= len(order)
    queue.save(update_fields=["head_end", "head_is_whole"])
