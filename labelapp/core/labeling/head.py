"""The top of a ranking, as rows, so that a claim costs the same whatever the pool's size."""

import heapq
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from labelapp.base import sql
from labelapp.base.locks import lock_jobs
from labelapp.base.transactions import repeatable
from labelapp.core.labeling.selectors import locked_queue, still_to_ask
from labelapp.core.pools.models import Entry
from labelapp.core.pools.originals import is_available
from labelapp.core.ranking import arrays, reasons
from labelapp.core.ranking.models import Candidate, Queue, Ranker

HEAD_SIZE = 100  # a claim passes over those that have been answered since the last refill
_MOST_PER_QUERY = 900


class Order(NamedTuple):
    """What a head is filled from, in memory, so that no lock is held while files are read.

    A process reads it once for each ranker.
    """

    indices: np.ndarray
    reason_of: Callable[[int], str]


def order_of(ranker: Ranker) -> Order:
    return Order(arrays.whole(arrays.order_to_serve(ranker)), reasons.of_all(ranker))


def replace_head(queue: Queue, order: Order) -> None:
    """The caller has locked the project."""
    queue.head.all().delete()
    _append(queue, order, start=0)


@repeatable
def extend_head(queue_id: int, head_end: int) -> None:
    """Drop what has been answered and add what comes next, unless another claim just has."""
    queue = locked_queue(queue_id, lock_jobs)  # Claims and answers can go on meanwhile.
    if queue.ranker and queue.head_end == head_end:
        order = order_of(queue.ranker)
        queue.head.exclude(still_to_ask("image")).delete()
        _append(queue, order, start=head_end)


@repeatable
def add_to_head(queue_id: int, entries: Sequence[tuple[int, ...]]) -> None:
    """The best of these, however far down they rank. Each is an index, an id and an image's id."""
    queue = locked_queue(queue_id, lock_jobs)
    if queue.ranker:
        ranks, reason_of = arrays.whole(arrays.ranks(queue.ranker)), reasons.of_all(queue.ranker)
        best = heapq.nsmallest(HEAD_SIZE, entries, key=lambda each: int(ranks[each[0]]))
        queue.head.exclude(still_to_ask("image")).delete()
        _store(queue, [(int(ranks[each[0]]) - 1, *each) for each in best], reason_of)


def return_to_heads(image_id: int) -> None:
    """For when a labelled image must be asked again: any head may have gone past it."""
    copies = list(Entry.objects.filter(image=image_id).values_list("id", "pool", "index"))
    ranked = Queue.objects.filter(pool__in={pool for _, pool, _ in copies}).exclude(ranker=None)
    for queue in ranked.select_related("ranker"):
        assert queue.ranker
        ranks = arrays.ranks(queue.ranker)
        passed = [
            Candidate(
                queue=queue,
                rank=int(ranks[index]) - 1,
                entry_id=entry,
                image_id=image_id,
                reason=reasons.of_entry(queue.ranker, index),
            )
            for entry, pool, index in copies
            if pool == queue.pool_id and index < len(ranks) and ranks[index] <= queue.head_end
        ]
        Candidate.objects.bulk_create(passed, ignore_conflicts=True)


def start_again(image_ids: Collection[int]) -> None:
    """`return_to_heads` for any number of images. The next claim fills each head from the top."""
    pools = Entry.objects.filter(image__in=image_ids).values_list("pool", flat=True)
    queues = Queue.objects.filter(pool__in=set(pools))
    Candidate.objects.filter(queue__in=queues).delete()
    queues.update(head_end=0, head_is_whole=False)


def explain_items(queue_id: int, indices: Mapping[int, int]) -> None:
    """Items that did not come from the head get the same reasons, which must not give them away.

    `indices` has each one's entry index, by the item's id.
    """
    current = """
        SELECT ranker.* FROM ranking_ranker ranker
        WHERE id = (SELECT ranker_id FROM ranking_queue WHERE id = %s)
    """
    for ranker in Ranker.objects.raw(current, [queue_id]):
        rows = [(pk, reasons.of_entry(ranker, index)) for pk, index in indices.items()]
        sql.run(
            "UPDATE labeling_item SET reason = column2 FROM (VALUES :rows) v WHERE id = column1",
            rows=rows,
        )


def _append(queue: Queue, order: Order, start: int) -> None:
    found: list[tuple[int, int, int, int]] = []
    step = HEAD_SIZE
    unanswered = Entry.objects.filter(
        still_to_ask("image"), is_available("image__"), pool=queue.pool_id
    )
    while len(found) < HEAD_SIZE and start < len(order.indices):
        indices = order.indices[start : start + step].tolist()
        ranks = {index: start + n for n, index in enumerate(indices)}
        rows = unanswered.filter(index__in=indices).values_list("index", "id", "image")
        found += ((ranks[row[0]], *row) for row in rows)
        start, step = start + len(ranks), min(2 * step, _MOST_PER_QUERY)
    found.sort()
    if len(found) > HEAD_SIZE:
        found, start = found[:HEAD_SIZE], found[HEAD_SIZE][0]
    _store(queue, found, order.reason_of)
    queue.head_end, queue.head_is_whole = start, start >= len(order.indices)
    queue.save(update_fields=["head_end", "head_is_whole"])


def _store(queue: Queue, rows: Sequence[tuple[int, ...]], reason_of: Callable[[int], str]) -> None:
    candidates = (
        Candidate(queue=queue, rank=rank, entry_id=entry, image_id=image, reason=reason_of(index))
        for rank, index, entry, image in rows
    )
    Candidate.objects.bulk_create(candidates, ignore_conflicts=True)
