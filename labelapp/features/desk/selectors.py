"""What the desk shows. Nothing here tells why an image was served, or what anyone else said."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from django.http import Http404

from labelapp.core.accounts.models import User
from labelapp.core.desk.models import Note
from labelapp.core.labeling.models import VERDICTS, Answer, DeletedQueue, Tally
from labelapp.core.labeling.selectors import count_spent, settings_of
from labelapp.core.labeling.succession import serving_settings, with_predecessors
from labelapp.core.ranking.models import Queue
from labelapp.web.access import fetch


@dataclass(frozen=True)
class Progress:
    answers: int
    budget: int | None


@dataclass(frozen=True)
class OwnAnswer:
    id: int
    item: int
    image_url: str
    preview_url: str
    thumbnail_url: str
    width: int
    height: int
    outcome: str
    label: str | None
    answered_at: datetime
    notes: list[str]


def fetch_even_if_deleted(
    user: User, queue_id: int, *, if_archived: bool = False
) -> Queue | DeletedQueue:
    try:
        return fetch(user, Queue, queue_id, if_archived=if_archived)
    except Http404:
        return fetch(user, DeletedQueue, queue_id, if_archived=if_archived)


def require_member(user: User, queue_id: int) -> None:
    fetch_even_if_deleted(user, queue_id, if_archived=True)


def fetch_or_successor(user: User, queue_id: int) -> Queue:
    """The queue or, if it was deleted after a switch, the one that took over."""
    queue = fetch_even_if_deleted(user, queue_id)
    return queue if isinstance(queue, Queue) else fetch(user, Queue, queue.successor_id or queue_id)


def progress_of(queue: Queue) -> Progress:
    """Answers, second and gold ones included: a count of labels would give those away."""
    counted = Tally.objects.filter(pk=queue.pk).values_list("spent", flat=True).first()
    answers = count_spent(queue.pk) if counted is None else counted
    return Progress(answers, settings_of(queue).budget)


def own_answers(user: User, queue: Queue, count: int, before: int | None) -> list[OwnAnswer]:
    """The user's standing verdicts, newest first, with those from before a switch."""
    queues = with_predecessors(serving_settings(queue).pk)
    standing = Answer.objects.filter(
        queue__in=queues, user=user, item__isnull=False, outcome__in=VERDICTS, successor=None
    )
    if before is not None:
        standing = standing.filter(pk__lt=before)
    answers = list(standing.select_related("image", "category").order_by("-id")[:count])
    notes = defaultdict(list)
    for note in Note.objects.filter(user=user, image__in=[each.image_id for each in answers]):
        notes[note.image_id].append(note.text)
    return [
        OwnAnswer(
            id=each.pk,
            item=each.item_id,
            **each.image.urls._asdict(),
            width=each.image.width,
            height=each.image.height,
            outcome=each.outcome,
            label=each.category.name if each.category else None,
            answered_at=each.created_at,
            notes=notes[each.image_id],
        )
        for each in answers
        if each.item_id
    ]
