"""Hands out images under leases."""

import random
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from labelapp.base import prepared
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.labeling import leases, second_answers, tallies
from labelapp.core.labeling.cards import Card, cards_of
from labelapp.core.labeling.models import Item, QueueSettings
from labelapp.core.labeling.picking import Pick, Picker
from labelapp.core.labeling.selectors import afresh, last_label_id, settings_of
from labelapp.core.ranking.models import Queue
from labelapp.core.ranking.reasons import reason_of

EmptyReason = Literal[
    "scoring", "failed", "held", "skipped", "finished", "paused", "closed", "budget", "not_assigned"
]

_chance = random.SystemRandom()


@dataclass(frozen=True)
class Claim:
    items: list[Card] = field(default_factory=list)
    empty_because: EmptyReason | None = None
    moved_to: int | None = None  # the queue that served in the place of the one asked


@transaction.atomic
def claim(user: User, queue: Queue, count: int, *, include_skipped: bool = False) -> Claim:
    """The user's leases in this queue, renewed and topped up to `count`, in the order served."""
    lock_project(queue.project_id)
    queue = afresh(queue)
    options = settings_of(queue)
    if successor := options.successor:
        served = claim(user, successor, count, include_skipped=include_skipped)
        return replace(served, moved_to=successor.pk)
    if refusal := _refusal(user, options):
        return Claim(empty_because=refusal)
    if queue.ranker is None:
        return Claim(empty_because=_why_unscored(queue))
    second_answers.follow_predictions(queue, options)
    # From the leases, which are few: the user's items are all that they were ever served.
    held = leases.held_by(user.pk, queue.pk)
    items = sorted((lease.item for lease in held), key=lambda item: item.pk)
    if options.budget is not None:
        unspent = options.budget - tallies.spent(queue)
        others = leases.live_leases().filter(queue=queue).exclude(user=user)
        room = max(unspent - others.count(), 0)
        leases.release([item.pk for item in items[room:]])
        if not room:
            return Claim(empty_because="held" if unspent > 0 else "budget")
        count = min(count, room)
    items = items[:count]
    leases.renew([item.pk for item in items], timezone.now() + settings.LEASE)
    picker = Picker(user, queue, options.gold_share, include_skipped, _chance)
    served_before = queue.served
    while len(items) < count and (pick := picker.next()):
        items.append(_serve(user, queue, pick))
    if queue.served > served_before:
        _save_served(queue.pk, queue.served, queue.opened_at_label)
    if items:
        return Claim(cards_of(queue, items, show_prediction=options.show_prediction))
    if blocked := picker.what_blocks():
        return Claim(empty_because=blocked)
    is_whole = picker.scored == queue.pool.size
    return Claim(empty_because="finished" if is_whole else _why_unscored(queue))


def _refusal(user: User, options: QueueSettings) -> EmptyReason | None:
    if options.state != QueueSettings.State.OPEN:
        return "paused" if options.state == QueueSettings.State.PAUSED else "closed"
    assignees = _assignees(options.pk)
    return "not_assigned" if assignees and user.pk not in assignees else None


@prepared.select
def _assignees(queue_id: int) -> QuerySet[Any, int]:
    chosen = QueueSettings.assignees.through.objects.filter(queuesettings=queue_id)
    return chosen.values_list("user", flat=True)


@prepared.update
def _save_served(queue_id: int, served: int, label: int) -> tuple[QuerySet[Queue], dict[str, int]]:
    return Queue.objects.filter(pk=queue_id), {"served": served, "opened_at_label": label}


def _why_unscored(queue: Queue) -> EmptyReason:
    return "scoring" if queue.job.is_active else "failed"


def _serve(user: User, queue: Queue, pick: Pick) -> Item:
    assert queue.ranker
    if not queue.served:
        queue.opened_at_label = last_label_id()
    item = Item(
        queue=queue,
        entry=pick.entry,
        user=user,
        purpose=pick.purpose,
        position=queue.served,
        ranker_version=queue.ranker.version,
        reason=reason_of(queue, pick.entry.index),
    )
    prepared.insert(item)
    queue.served += 1
    leases.lease_to(item, queue.pk)
    return item
