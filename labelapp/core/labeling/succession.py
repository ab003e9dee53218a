"""After a switch, one queue serves in the place of others. Their items stay their own."""

from django.http import Http404

from labelapp.base import sql
from labelapp.core.accounts.models import User
from labelapp.core.labeling.models import DeletedQueue, QueueSettings
from labelapp.core.labeling.selectors import settings_of
from labelapp.core.ranking.models import Queue

NOT_SERVED = "Item {} was not served to you by this queue. Claim it first."
# Whether `item`, which `picker` served, may be sent to `queue`. A desk that was open during a
# switch holds the items of two queues, and sends to either.
_ITEM_IS_OWN = """item.user_id = :user AND (picker.id = queue.id OR (picker.pool_id = queue.pool_id
    AND (SELECT COUNT(*) FROM labeling_queuesettings
        WHERE has_switched AND queue_id IN (picker.id, queue.id)) = 2))"""
# The table that holds `queue`, and that condition.
AT_QUEUE = ("ranking_queue", _ITEM_IS_OWN)
AT_DELETED_QUEUE = (
    "labeling_deletedqueue",
    "item.user_id = :user AND picker.pool_id = queue.pool_id",
)
# An item of a deleted queue may be sent to any queue of its project.
OWN_ORPHANS = """labeling_orphanitem item WHERE item.user_id = :user
    AND (SELECT project_id FROM labeling_deletedqueue WHERE id = item.queue_id) = :project"""


def serving_settings(queue: Queue) -> QueueSettings:
    """Those of the queue that now does this one's work, which is mostly itself."""
    options = settings_of(queue)
    return settings_of(options.successor) if options.successor else options


def with_predecessors(queue_id: int) -> list[int]:
    earlier = QueueSettings.objects.filter(successor=queue_id).order_by("pk")
    return [*earlier.values_list("pk", flat=True), queue_id]


def deleted_predecessors(queue_id: int) -> list[int]:
    earlier = DeletedQueue.objects.filter(successor__in=with_predecessors(queue_id))
    return list(earlier.order_by("pk").values_list("pk", flat=True))


def image_of_own_item(user: User, queue: Queue | DeletedQueue, item_id: int) -> int:
    table, is_own = AT_QUEUE if isinstance(queue, Queue) else AT_DELETED_QUEUE
    statement = f"""
        SELECT image_id FROM labeling_item item, pools_entry entry, ranking_queue picker,
            {table} queue
        WHERE item.id = :item AND entry.id = item.entry_id AND picker.id = item.queue_id
            AND queue.id = :queue AND {is_own}
        UNION ALL SELECT image_id FROM {OWN_ORPHANS} AND item.id = :item
    """
    values = {"item": item_id, "queue": queue.pk, "user": user.pk, "project": queue.project_id}
    if not (found := sql.run(statement, **values)):
        raise Http404(NOT_SERVED.format(item_id))
    return int(found[0][0])
