"""After a switch, one queue serves in the place of others. Their items stay their own."""

from django.db.models import Q, QuerySet
from django.http import Http404

from labelapp.base import prepared
from labelapp.core.accounts.models import User
from labelapp.core.labeling.models import Item, QueueSettings
from labelapp.core.labeling.selectors import settings_of
from labelapp.core.ranking.models import Queue


def serving_settings(queue: Queue) -> QueueSettings:
    """Those of the queue that now does this one's work, which is mostly itself."""
    options = settings_of(queue)
    return settings_of(options.successor) if options.successor else options


def with_predecessors(queue_id: int) -> list[int]:
    return [*_predecessors(queue_id), queue_id]


@prepared.select
def _predecessors(queue_id: int) -> QuerySet[QueueSettings, int]:
    earlier = QueueSettings.objects.filter(successor=queue_id).order_by("pk")
    return earlier.values_list("pk", flat=True)


def own_item(user: User, queue: Queue, item_id: int) -> Item:
    """A desk that was open during a switch holds the items of two queues, and sends to either."""
    item = _served_to(user.pk, item_id)
    if item and item.queue_id != queue.pk:
        switched = QueueSettings.objects.filter(has_switched=True, queue__pool=queue.pool_id)
        if switched.filter(Q(pk=queue.pk) | Q(pk=item.queue_id)).count() < 2:
            item = None
    if item is None:
        raise Http404(f"Item {item_id} was not served to you by this queue. Claim it first.")
    return item


@prepared.first
def _served_to(user_id: int, item_id: int) -> QuerySet[Item]:
    return Item.objects.filter(pk=item_id, user=user_id).select_related("entry")
