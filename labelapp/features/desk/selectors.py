"""What the desk shows. Nothing here tells why an image was served, or what anyone else said."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from django.db.models import F
from django.http import Http404

from labelapp.core.accounts.models import User
from labelapp.core.desk.models import Keymap, Note
from labelapp.core.labeling.models import VERDICTS, Answer, DeletedQueue
from labelapp.core.labeling.succession import serving_settings, with_predecessors
from labelapp.core.projects.models import Category
from labelapp.core.ranking.models import Queue
from labelapp.web.access import fetch


@dataclass(frozen=True)
class DescribedClass:
    id: int
    name: str
    description: str
    examples: list[str]
    example_thumbnails: list[str]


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


def described_classes(project_id: int) -> list[DescribedClass]:
    """An example whose label has since been corrected or disputed would teach the wrong class."""
    chosen = Category.examples.through.objects.filter(
        category__project_id=project_id, image__label__category=F("category")
    )
    examples = defaultdict(list)
    for each in chosen.select_related("image").order_by("image_id"):
        examples[each.category_id].append(each.image)
    return [
        DescribedClass(
            each.pk,
            each.name,
            each.description,
            [image.url for image in examples[each.pk]],
            [image.thumbnail_url for image in examples[each.pk]],
        )
        for each in Category.objects.filter(project_id=project_id)
    ]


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


def chosen_keys(user: User) -> dict[str, str]:
    keymap = Keymap.objects.filter(user=user).first()
    return keymap.keys if keymap else {}
