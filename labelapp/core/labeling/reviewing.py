"""A lead's last word on an image's label."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.labeling.models import VERDICTS, Answer, Label, Outcome, Purpose, ReviewRequest
from labelapp.core.labeling.selectors import entries_with_labels, standing_verdicts
from labelapp.core.labeling.settling import settle
from labelapp.core.pools.models import Entry, Image, Pool
from labelapp.core.projects.access import require
from labelapp.core.projects.classes import class_ids
from labelapp.core.projects.models import Role
from prioritization.errors import InputError

_SOURCES: dict[str, str] = {Purpose.IMPORT: "an import", Purpose.REVIEW: "{} (review)"}


@repeatable
def review(user: User, image: Image, outcome: Outcome, label: str = "") -> Label:
    """It wins over every answer, earlier or later, until another review replaces it."""
    require(user, image.project_id, Role.LEAD)
    if outcome not in VERDICTS:
        raise InputError("A review must be a class, none of these, or cannot tell.")
    lock_project(image.project_id)
    category = class_ids(image.project_id, [label])[0] if outcome == Outcome.CLASS else None
    earlier = standing_reviews().filter(image=image).first()
    # Another lead's agreement is stored too, so that it outlasts the undo of a relabelling.
    said = (user.pk, outcome, category)
    if earlier is None or (earlier.user_id, earlier.outcome, earlier.category_id) != said:
        Answer.objects.create(
            image=image,
            outcome=outcome,
            category_id=category,
            user=user,
            purpose=Purpose.REVIEW,
            supersedes=earlier,
        )
        settle([image.pk])
    name = image.entries.order_by("id").values_list("file_name", flat=True).first()
    record(user, "Reviewed an image", f"image {name or image.pk}", image.project)
    return Label.objects.select_related("category").get(image=image)


def disputed_entries(pool: Pool) -> QuerySet[Entry]:
    return entries_with_labels(pool).filter(image__label__state=Label.State.DISPUTED)


def standing_reviews() -> QuerySet[Answer]:
    return standing_verdicts().filter(purpose=Purpose.REVIEW)


def waiting_requests() -> QuerySet[ReviewRequest]:
    unreviewed = ~Exists(standing_reviews().filter(image=OuterRef("image")))
    return ReviewRequest.objects.filter(unreviewed, image__label__state__in=Label.SETTLED)


def entries_to_review(pool: Pool) -> QuerySet[Entry]:
    """The disputed ones, and then the suspect labels in the order in which they were sent."""
    is_disputed = Q(image__label__state=Label.State.DISPUTED)
    due = entries_with_labels(pool).filter(
        is_disputed | Q(image__in=waiting_requests().values("image"))
    )
    order = (F("image__review_request__id").asc(nulls_first=True), "image__label__id", "index")
    return due.select_related("image__label").order_by(*order)


def last_reviewed(pool: Pool, count: int) -> list[Entry]:
    """The newest review first."""
    reviewed = entries_with_labels(pool).filter(
        image__answers__purpose=Purpose.REVIEW,
        image__answers__outcome__in=VERDICTS,
        image__answers__successor=None,
    )
    newest_first = reviewed.order_by("-image__answers__id", "index")
    return list(newest_first.select_related("image__label__category")[:count])


@dataclass(frozen=True)
class Opinion:
    outcome: str
    label: str | None
    by: list[str]


@dataclass(frozen=True)
class Dispute:
    entry: Entry
    opinions: list[Opinion]

    @property
    def is_suspect(self) -> bool:
        """It has a label, and so is here because a lead sent it."""
        return self.entry.image.label.state in Label.SETTLED


def with_opinions(entries: Sequence[Entry]) -> list[Dispute]:
    answers = standing_verdicts().filter(image__in=[entry.image_id for entry in entries])
    answers = answers.exclude(purpose=Purpose.GOLD).select_related("user", "category")
    givers: dict[int, dict[tuple[str, str | None], list[str]]] = defaultdict(dict)
    for answer in answers.order_by("category__position", "outcome", "id"):
        verdict = (answer.outcome, answer.category.name if answer.category else None)
        name = _SOURCES.get(answer.purpose, "{}").format(answer.user.username)
        givers[answer.image_id].setdefault(verdict, []).append(name)
    return [
        Dispute(entry, [Opinion(*verdict, by) for verdict, by in givers[entry.image_id].items()])
        for entry in entries
    ]
