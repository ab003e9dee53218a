"""Stores people's answers. One is kept even if its lease has run out or its queue has closed."""

from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from labelapp.base import prepared
from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.labeling import second_answers, tallies
from labelapp.core.labeling.head import return_to_heads
from labelapp.core.labeling.leases import lease_to, live_leases, release, slot_of
from labelapp.core.labeling.models import (
    VERDICTS,
    Answer,
    Item,
    Label,
    Outcome,
    Purpose,
    QueueSettings,
    SecondRequest,
)
from labelapp.core.labeling.retrains import retrain_if_due
from labelapp.core.labeling.selectors import afresh
from labelapp.core.labeling.settling import settle
from labelapp.core.labeling.succession import own_item, serving_settings
from labelapp.core.projects.classes import class_ids
from labelapp.core.projects.models import Category
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue


@dataclass(frozen=True)
class Feedback:
    item: int | None
    predicted: str | None = None  # withheld after a skip or an undo: the image may come back
    wrong: bool | None = None
    reason: str | None = None
    bug_number: int | None = None


@transaction.atomic
def answer(
    user: User, queue: Queue, item_id: int, outcome: Outcome, *, label: str = "", key: str = ""
) -> Feedback:
    lock_project(queue.project_id)
    queue = afresh(queue)
    if key and (first := _keyed(queue.pk, user.pk, key)):
        return _feedback(queue, first)
    item = own_item(user, queue, item_id)
    if item.queue_id != queue.pk:  # It counts for the queue that picked it.
        return answer(user, item.queue, item_id, outcome, label=label, key=key)
    stored = Answer(
        image_id=item.entry.image_id,
        outcome=outcome,
        category_id=class_ids(queue.project_id, [label])[0] if outcome == Outcome.CLASS else None,
        user=user,
        purpose=item.purpose,
        item=item,
        queue=queue,
        position=item.position,
        ranker_version=item.ranker_version,
        supersedes=_superseded(item, outcome),
        key=key,
    )
    prepared.insert(stored)
    tallies.follow_answer(stored)
    release([item.pk])
    if item.purpose != Purpose.GOLD and outcome != Outcome.SKIP:
        settle([stored.image_id])
        second_answers.follow_answer(stored.image_id)
        retrain_if_due(queue)
    if outcome == Outcome.UNDO:
        _hand_back(queue, item)
    elif _is_wrong(queue, stored):
        stored.bug_number = tallies.known_bugs(queue) or None
        _number_bug(stored.pk, stored.bug_number)
    return _feedback(queue, stored)


@prepared.first
def _keyed(queue_id: int, user_id: int, key: str) -> QuerySet[Answer]:
    # With a literal, SQLite sees that the partial index applies without planning again each time.
    keyed = Answer.objects.exclude(key=RawSQL("''", ()))
    return keyed.filter(queue=queue_id, user=user_id, key=key)


@prepared.update
def _number_bug(answer_id: int, number: int | None) -> tuple[QuerySet[Answer], dict[str, Any]]:
    return Answer.objects.filter(pk=answer_id), {"bug_number": number}


@prepared.select
def _standing(image_id: int, user_id: int) -> QuerySet[Answer]:
    """The newest first."""
    return Answer.objects.filter(image=image_id, user=user_id, successor=None).order_by("-id")


@prepared.first
def _class_name(class_id: int) -> QuerySet[Category, str]:
    return Category.objects.filter(pk=class_id).values_list("name", flat=True)


def _superseded(item: Item, outcome: Outcome) -> Answer | None:
    if outcome == Outcome.SKIP:
        return None
    image_id = item.entry.image_id
    own = _standing(image_id, item.user_id)
    of_item = [each for each in own if each.item_id == item.pk]
    if outcome in VERDICTS:
        # Gold answers, reviews and imports stand apart from what the same person said at a desk.
        apart = (Purpose.GOLD, Purpose.REVIEW, Purpose.IMPORT)
        at_desk = [each for each in own if each.purpose not in apart]
        alike = of_item if item.purpose == Purpose.GOLD else at_desk
        return next((each for each in alike if each.outcome in VERDICTS), None)
    if undone := next((each for each in of_item if each.outcome != Outcome.UNDO), None):
        taken = live_leases().filter(image_id=image_id, slot=slot_of(item))
        if undone.outcome == Outcome.SKIP and taken.exclude(user_id=item.user_id).exists():
            raise Conflict("Someone else has taken the image that you skipped.")
        return undone
    raise Conflict(f"You have no answer to item {item.pk} that could be undone.")


def _hand_back(queue: Queue, item: Item) -> None:
    """Lease the item again, if its image is still wanted and the budget has room."""
    image_id = item.entry.image_id
    labels = Label.objects.filter(image_id=image_id)
    if is_unanswered := not labels.exclude(state=Label.State.WITHDRAWN).exists():
        return_to_heads(image_id)
    if item.purpose == Purpose.SECOND:
        is_wanted = SecondRequest.objects.filter(image_id=image_id).exists()
    else:
        is_wanted = is_unanswered or item.purpose == Purpose.GOLD
    options, leases = serving_settings(queue), live_leases()
    queue = options.queue
    if options.state == QueueSettings.State.CLOSED:
        return  # it has left its images to the other queues
    budget = options.budget
    if budget is not None and tallies.spent(queue) + leases.filter(queue=queue).count() >= budget:
        return
    if is_wanted and not leases.filter(image_id=image_id, slot=slot_of(item)).exists():
        lease_to(item, queue.pk)


def _predicted_class(queue: Queue, stored: Answer) -> int:
    assert queue.ranker
    assert stored.item
    return int(arrays.predicted_classes(queue.ranker)[stored.item.entry.index])


def _is_wrong(queue: Queue, stored: Answer) -> bool | None:
    if queue.is_comparison or stored.outcome not in (Outcome.CLASS, Outcome.NONE_OF_THESE):
        return None
    return stored.category_id != _predicted_class(queue, stored)


def _feedback(queue: Queue, stored: Answer) -> Feedback:
    # Told what one version said, people would go back and side with it.
    if queue.is_comparison or stored.outcome not in VERDICTS:
        return Feedback(stored.item_id)
    assert stored.item
    return Feedback(
        item=stored.item_id,
        predicted=_class_name(_predicted_class(queue, stored)),
        wrong=_is_wrong(queue, stored),
        reason=stored.item.reason,
        bug_number=stored.bug_number,
    )
