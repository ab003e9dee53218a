"""Holds an annotator's own queue to the rules of the leads' queues on the same images.

An image that is in the pool of a lead's queue is served only while one such queue is open to the
person. That queue is the item's governor: the answer comes out of its budget, and it decides on
a second answer. Any other image is free.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple, get_args

from labelapp.base import sql
from labelapp.core.labeling import budgets, sources
from labelapp.core.labeling.models import Item, Lease, QueueSettings
from labelapp.core.labeling.sources import Pick
from labelapp.core.pools.models import Entry
from labelapp.core.ranking.models import Queue

# The nearest to serving comes first, and is the one to tell.
Reason = Literal["held", "budget", "not_assigned", "paused", "closed"]

# A disagreement queue is paused from the start, which is no rule of a lead's.
_ONLY_COMPARES = "queue.kind = 'comparison' AND options.state = 'paused' AND queue.served = 0"
_LEADS_QUEUES = f"""
    SELECT queue.id, queue.pool_id, queue.kind, options.successor_id, options.state, options.budget,
        {sources.IS_ASSIGNED},
        EXISTS (SELECT 1 FROM labeling_secondrequest WHERE queue_id = queue.id)
    FROM ranking_queue queue LEFT JOIN labeling_queuesettings options ON options.queue_id = queue.id
    WHERE queue.project_id = (SELECT project_id FROM ranking_queue WHERE id = :queue)
        AND options.is_governed IS NOT TRUE
        AND NOT ({_ONLY_COMPARES})
    ORDER BY queue.id
"""


class _LeadsQueue(NamedTuple):
    id: int
    pool_id: int
    kind: str
    successor_id: int | None
    state: str | None  # None until it has settings
    budget: int | None
    is_assigned: bool
    has_seconds: bool


@dataclass
class Governor:
    queue_id: int
    pool_id: int
    room: float = 0  # how many more of its images the person may hold
    why_not: Reason = "held"  # once there is no room


class Rules:
    """What one claim may serve. Reading them ends the person's leases that they no longer allow."""

    def __init__(self, user_id: int, queue_id: int, now: datetime) -> None:
        queues = [_LeadsQueue(*x) for x in sql.run(_LEADS_QUEUES, user=user_id, queue=queue_id)]
        # A disagreement queue serves a small part of its pool, so it cannot speak for the whole.
        ordinary = {each.pool_id for each in queues if each.kind == Queue.Kind.RANKED}
        self._governors = [
            _governor(each, user_id, queue_id, now)
            for each in queues
            if not each.successor_id
            and (each.kind == Queue.Kind.RANKED or each.pool_id not in ordinary)
        ]
        self._review_leases(user_id, queue_id)
        has_room = [each for each in self._governors if each.room]
        self.open_pools = {each.pool_id for each in has_room}
        self.barred_pools = {each.pool_id for each in self._governors} - self.open_pools
        self.queues_with_seconds = [
            each.id
            for each in queues
            if each.has_seconds and (each.successor_id or each.id) in {x.queue_id for x in has_room}
        ]

    def allot(self, picks: Sequence[Pick]) -> dict[int, int | None]:
        """Each one's governor by image, None if it is free. Those that find no room are missing."""
        room = {each.queue_id: each.room for each in self._governors}
        return self._allot([pick.image_id for pick in picks], room)

    def obstacle(self, values: Mapping[str, Any]) -> Governor | None:
        """One that keeps an unanswered image back. `values` are those of `sources`."""
        if not self.barred_pools or not (barred := sql.run(sources.FIRST_BARRED, **values)):
            return None
        [governors] = self._by_image([barred[0][0]]).values()
        return min(governors, key=lambda each: get_args(Reason).index(each.why_not))

    def _review_leases(self, user_id: int, queue_id: int) -> None:
        leases = Lease.objects.filter(user=user_id, queue=queue_id).order_by("item")
        held = list(leases.values_list("image", "item", "item__governor"))
        room = {each.queue_id: each.room for each in self._governors}
        allotted = self._allot([image for image, _, _ in held], room)
        leases.filter(item__in=[item for image, item, _ in held if image not in allotted]).delete()
        record({item: allotted[x] for x, item, old in held if allotted.get(x, old) != old})
        for each in self._governors:
            each.room = room[each.queue_id]

    def _allot(self, image_ids: list[int], room: dict[int, float]) -> dict[int, int | None]:
        allotted: dict[int, int | None] = {}
        for image, governors in self._by_image(image_ids).items():
            if not governors:
                allotted[image] = None
            elif queue_id := next((x.queue_id for x in governors if room[x.queue_id]), None):
                allotted[image] = queue_id
                room[queue_id] -= 1
        return allotted

    def _by_image(self, image_ids: list[int]) -> dict[int, list[Governor]]:
        copies = set(Entry.objects.filter(image__in=image_ids).values_list("image", "pool"))
        return {
            image: [each for each in self._governors if (image, each.pool_id) in copies]
            for image in image_ids
        }


def record(governors: Mapping[int, int | None]) -> None:
    """They are given by the item's id."""
    items: defaultdict[int | None, list[int]] = defaultdict(list)
    for item_id, queue_id in governors.items():
        items[queue_id].append(item_id)
    for queue_id, ids in items.items():
        Item.objects.filter(pk__in=ids).update(governor=queue_id)


def _governor(queue: _LeadsQueue, user_id: int, serving_id: int, now: datetime) -> Governor:
    governor = Governor(queue.id, queue.pool_id)
    if queue.state == QueueSettings.State.CLOSED:
        governor.why_not = "closed"
    elif queue.state == QueueSettings.State.PAUSED:
        governor.why_not = "paused"
    elif not queue.is_assigned:
        governor.why_not = "not_assigned"
    elif queue.budget is None:
        governor.room = math.inf
    else:
        unspent, governor.room = budgets.room_under(queue.id, user_id, serving_id, now)
        governor.why_not = "held" if unspent > 0 else "budget"
    return governor
