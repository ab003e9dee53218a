"""Gives an image back to the person who took back their answer. The caller locks the project."""

from typing import Any

from django.conf import settings
from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from labelapp.core.labeling import tallies
from labelapp.core.labeling.head import return_to_heads
from labelapp.core.labeling.leases import end_barred
from labelapp.core.labeling.models import Item, Label, Lease, Purpose, SecondRequest
from labelapp.core.labeling.succession import serving_settings


def is_taken_by_another(item_id: int) -> bool:
    item = Item.objects.select_related("entry").filter(pk=item_id).first()
    if item is None:  # Its queue is deleted, so an undo takes nothing from anyone.
        return False
    taken = _live_leases().filter(image_id=item.entry.image_id, slot=_slot_of(item))
    return taken.exclude(user_id=item.user_id).exists()


def hand_back(item_id: int, image_id: int) -> None:
    """Lease the item again, if its image is still wanted and the person could be served it."""
    labels = Label.objects.filter(image_id=image_id)
    if is_unanswered := not labels.exclude(state=Label.State.WITHDRAWN).exists():
        return_to_heads(image_id)
    item = Item.objects.select_related("entry", "queue").filter(pk=item_id).first()
    if item is None:  # Its queue is deleted.
        return
    if item.purpose == Purpose.SECOND:
        is_wanted = SecondRequest.objects.filter(image_id=image_id).exists()
    else:
        is_wanted = is_unanswered or item.purpose == Purpose.GOLD
    options, leases = serving_settings(item.queue), _live_leases()
    queue = options.queue
    budget = options.budget
    reserved = leases.filter(Q(queue=queue) | Q(item__governor=queue))
    if budget is not None and tallies.spent(queue) + reserved.count() >= budget:
        return
    place: dict[str, Any] = {"image_id": image_id, "slot": _slot_of(item)}
    if is_wanted and not leases.filter(**place).exists():
        until = timezone.now() + settings.LEASE
        holder = {"item": item, "queue": queue, "user_id": item.user_id, "expires_at": until}
        Lease.objects.update_or_create(**place, defaults=holder)
        end_barred(Lease.objects.filter(item=item))


def _live_leases() -> QuerySet[Lease]:
    return Lease.objects.filter(expires_at__gt=timezone.now())


def _slot_of(item: Item) -> int:
    if item.purpose != Purpose.GOLD:
        return Lease.SECOND_SLOT if item.purpose == Purpose.SECOND else Lease.FIRST_SLOT
    last = Lease.objects.filter(image_id=item.entry.image_id).aggregate(last=Max("slot"))["last"]
    return max((last or 0) + 1, Lease.GOLD_SLOTS_FROM)
