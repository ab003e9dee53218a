"""Keeps a queue's claims within its budget: every live lease may yet become an answer."""

from datetime import datetime
from functools import partial

from django.db.models import F
from django.db.models.functions import Greatest

from labelapp.base import sql
from labelapp.base.transactions import TryAgain
from labelapp.core.labeling import tallies
from labelapp.core.labeling.models import OrphanItem, QueueSettings

_IS_RESERVED = "expires_at > :now AND NOT (lease.user_id = :user AND lease.queue_id = :serving)"
# One statement, so that an answer is seen either as a lease or as spent.
_UNSPENT_AND_RESERVED = f"""
    SELECT budget - (SELECT spent FROM labeling_tally WHERE queue_id = :queue),
        (SELECT COUNT(*) FROM labeling_lease lease WHERE queue_id = :queue AND {_IS_RESERVED})
        + (SELECT COUNT(*) FROM labeling_lease lease
            WHERE queue_id IN (SELECT queue_id FROM labeling_queuesettings WHERE is_governed)
            AND (SELECT governor_id FROM labeling_item WHERE id = lease.item_id) = :queue
            AND {_IS_RESERVED})
    FROM labeling_queuesettings WHERE queue_id = :queue
"""


def room_for(user_id: int, queue_id: int, now: datetime) -> tuple[int, int]:
    """As `room_under`, for a claim at the queue itself. The person's leases beyond it end."""
    unspent, room = room_under(queue_id, user_id, queue_id, now)
    own = "labeling_lease WHERE queue_id = :queue AND user_id = :user"
    sql.run(
        f"DELETE FROM {own} AND id NOT IN (SELECT id FROM {own} ORDER BY item_id LIMIT :room)",
        queue=queue_id,
        user=user_id,
        room=room,
    )
    return unspent, room


def room_under(queue_id: int, user_id: int, serving_id: int, now: datetime) -> tuple[int, int]:
    """What is unspent of a budget, and how much of it the person may hold in the serving queue.

    Other claims on that budget wait from here to the end of the transaction.
    """
    values = {"user": user_id, "queue": queue_id, "serving": serving_id, "now": now}
    sql.run(f"SELECT 1 FROM ranking_queue q WHERE id = :queue {sql.for_update('q')}", **values)
    [(unspent, reserved)] = sql.run(_UNSPENT_AND_RESERVED, **values)
    if unspent is None:
        raise TryAgain(partial(tallies.count, queue_id))
    return unspent, max(unspent - reserved, 0)


def charge_successor(orphan_id: int, spent: int) -> None:
    """A switch hands on what is left of a budget, also if the old queue is deleted afterwards."""
    orphan = OrphanItem.objects.filter(pk=orphan_id)
    limited = QueueSettings.objects.filter(pk__in=orphan.values("queue__successor"))
    limited.exclude(budget=None).update(budget=Greatest(F("budget") - spent, 0))
