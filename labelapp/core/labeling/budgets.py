"""Keeps a queue's claims within its budget: every live lease may yet become an answer."""

from datetime import datetime
from functools import partial

from labelapp.base import sql
from labelapp.base.transactions import TryAgain
from labelapp.core.labeling import tallies


def room_for(user_id: int, queue_id: int, now: datetime) -> tuple[int, int]:
    """What is unspent, and how much of it this person may hold. Leases beyond that end.

    The queue's other claims wait from here to the end of the transaction.
    """
    values = {"user": user_id, "queue": queue_id, "now": now}
    sql.run(f"SELECT 1 FROM ranking_queue q WHERE id = :queue {sql.for_update('q')}", **values)
    # One statement, so that an answer is seen either as a lease or as spent.
    [(unspent, others)] = sql.run(
        """
        SELECT budget - (SELECT spent FROM labeling_tally WHERE queue_id = :queue),
            (SELECT COUNT(*) FROM labeling_lease
                WHERE queue_id = :queue AND user_id <> :user AND expires_at > :now)
        FROM labeling_queuesettings WHERE queue_id = :queue
        """,
        **values,
    )
    if unspent is None:
        raise TryAgain(partial(tallies.count, queue_id))
    room = max(unspent - others, 0)
    own = "labeling_lease WHERE queue_id = :queue AND user_id = :user"
    sql.run(
        f"DELETE FROM {own} AND id NOT IN (SELECT id FROM {own} ORDER BY item_id LIMIT :room)",
        room=room,
        **values,
    )
    return unspent, room
