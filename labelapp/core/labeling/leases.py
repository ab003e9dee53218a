"""The right to answer an image for a while."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Max, QuerySet
from django.utils import timezone

from labelapp.base import prepared
from labelapp.core.labeling.models import Item, Lease, Purpose


def live_leases(now: datetime | None = None) -> QuerySet[Lease]:
    return Lease.objects.filter(expires_at__gt=now or timezone.now())


@prepared.select
def held_by(user_id: int, queue_id: int) -> QuerySet[Lease]:
    """Also those that have run out, while nobody else has taken their images."""
    return Lease.objects.filter(queue=queue_id, user=user_id).select_related("item__entry__image")


@prepared.update
def renew(item_ids: Collection[int], until: datetime) -> tuple[QuerySet[Lease], dict[str, Any]]:
    return Lease.objects.filter(item__in=item_ids), {"expires_at": until}


@prepared.delete
def release(item_ids: Collection[int]) -> QuerySet[Lease]:
    return Lease.objects.filter(item__in=item_ids)


@prepared.delete
def free_slot(image_ids: Collection[int], slot: int) -> QuerySet[Lease]:
    return Lease.objects.filter(image__in=image_ids, slot=slot)


def slot_of(item: Item) -> int:
    if item.purpose != Purpose.GOLD:
        return Lease.SECOND_SLOT if item.purpose == Purpose.SECOND else Lease.FIRST_SLOT
    # Any number of people may be tested on one image at once.
    last = Lease.objects.filter(image_id=item.entry.image_id).aggregate(last=Max("slot"))["last"]
    return max((last or 0) + 1, Lease.GOLD_SLOTS_FROM)


def lease_to(item: Item, queue_id: int) -> None:
    """The caller holds the project's lock, and has seen that the slot has no live lease."""
    image_id, slot, now = item.entry.image_id, slot_of(item), timezone.now()
    _drop_expired(image_id, slot, now)
    lease = Lease(
        image_id=image_id,
        slot=slot,
        item=item,
        queue_id=queue_id,
        user_id=item.user_id,
        expires_at=now + settings.LEASE,
    )
    prepared.insert(lease)


@prepared.delete
def _drop_expired(image_id: int, slot: int, now: datetime) -> QuerySet[Lease]:
    return Lease.objects.filter(image=image_id, slot=slot, expires_at__lte=now)
