"""Keeps what a desk needs to hand in its answers after their queue has been deleted."""

from collections.abc import Collection

from labelapp.base import sql
from labelapp.core.labeling.models import DeletedQueue, QueueSettings
from labelapp.core.ranking.models import Queue

_KEEP_ITEMS = """
    INSERT INTO labeling_orphanitem (id, queue_id, image_id, user_id, purpose, "position",
        ranker_version)
    SELECT item.id, queue_id, image_id, user_id, purpose, "position", ranker_version
    FROM labeling_item item JOIN pools_entry entry ON entry.id = item.entry_id
    WHERE queue_id = :queue
"""


def keep_items(queue_ids: Collection[int]) -> None:
    """Call it just before the queues are deleted, with their project locked.

    Answered items are kept too, since an undo, a correction or a resent answer may still come.
    """
    moved = QueueSettings.objects.filter(pk__in=queue_ids).exclude(successor__in=queue_ids)
    successors = dict(moved.values_list("pk", "successor"))
    for queue in Queue.objects.filter(pk__in=queue_ids):
        successor = successors.get(queue.pk)
        DeletedQueue.objects.filter(successor=queue).update(successor=successor)
        DeletedQueue.objects.create(
            pk=queue.pk, project_id=queue.project_id, pool_id=queue.pool_id, successor_id=successor
        )
        sql.run(_KEEP_ITEMS, queue=queue.pk)


def successor_of(queue_id: int) -> int | None:
    """Of a deleted queue that a lead had switched away from."""
    found = sql.run("SELECT successor_id FROM labeling_deletedqueue WHERE id = :id", id=queue_id)
    return found[0][0] if found else None
