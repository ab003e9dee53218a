"""After a switch, one queue serves in the place of others. Their items stay their own."""

from django.http import Http404

from labelapp.base import sql
from labelapp.core.accounts.models import User
from labelapp.core.labeling.models import Item, QueueSettings
from labelapp.core.labeling.selectors import settings_of
from labelapp.core.ranking.models import Queue

NOT_SERVED = "Item {} was not served to you by this queue. Claim it first."
# Whether `item`, which `picker` served, may be sent to `queue`. A desk that was open during a
# switch holds the items of two queues, and sends to either.
ITEM_IS_OWN = """item.user_id = :user AND (picker.id = queue.id OR (picker.pool_id = queue.pool_id
    AND (SELECT COUNT(*) FROM labeling_queuesettings
        WHERE has_switched AND queue_id IN (picker.id, queue.id)) = 2))"""


def serving_settings(queue: Queue) -> QueueSettings:
    """Those of the queue that now does this one's work, which is mostly itself."""
    options = settings_of(queue)
    return settings_of(options.successor) if options.successor else options


def with_predecessors(queue_id: int) -> list[int]:
    earlier = QueueSettings.objects.filter(successor=queue_id).order_by("pk")
    return [*earlier.values_list("pk", flat=True), queue_id]


def own_item(user: User, queue: Queue, item_id: int) -> Item:
    statement = f"""
        SELECT 1 FROM labeling_item item, ranking_queue queue, ranking_queue picker
        WHERE item.id = :item AND queue.id = :queue AND picker.id = item.queue_id AND {ITEM_IS_OWN}
    """
    if not sql.run(statement, item=item_id, queue=queue.pk, user=user.pk):
        raise Http404(NOT_SERVED.format(item_id))
    return Item.objects.select_related("entry").get(pk=item_id)
