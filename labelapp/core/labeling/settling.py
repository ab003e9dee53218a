"""Derives labels from answers. Every write of an answer ends here, under the project's lock."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from django.db.models import QuerySet

from labelapp.base import prepared
from labelapp.core.labeling import gold, tallies
from labelapp.core.labeling.leases import free_slot
from labelapp.core.labeling.models import (
    VERDICTS,
    Answer,
    Audit,
    Label,
    Lease,
    Purpose,
    RequestedEntry,
    SecondRequest,
)
from labelapp.core.pools.models import Entry
from prioritization.statistics.consensus import Unsettled, consensus

_STATES = {Unsettled.UNANSWERED: Label.State.WITHDRAWN, Unsettled.DISPUTED: Label.State.DISPUTED}


def settle(image_ids: Collection[int]) -> None:
    histories = defaultdict(list)
    for answer in _answers_to(image_ids):
        if answer.purpose != Purpose.GOLD:
            histories[answer.image_id].append(answer)
    labels, standing = {}, {}
    for image, history in histories.items():
        superseded = {answer.supersedes_id for answer in history}
        if verdicts := [answer for answer in history if answer.outcome in VERDICTS]:
            standing[image] = [answer for answer in verdicts if answer.pk not in superseded]
            labels[image] = _label_of(verdicts, standing[image])
    before = {label.image_id: label for label in _labels_of(labels)}
    if len(labels) == 1 and not before:  # what nearly every answer at a desk comes to
        prepared.insert(*labels.values())
    else:
        Label.objects.bulk_create(
            labels.values(),
            update_conflicts=True,
            unique_fields=["image"],
            update_fields=["state", "category", "item", "purpose"],
        )
    tallies.follow_labels(before, labels)
    _update_what_is_asked(standing)
    gold.follow_answers(standing)


@prepared.select
def _answers_to(image_ids: Collection[int]) -> QuerySet[Answer]:
    return Answer.objects.filter(image__in=image_ids).order_by("id")


@prepared.select
def _labels_of(image_ids: Collection[int]) -> QuerySet[Label]:
    return Label.objects.filter(image__in=image_ids)


def _label_of(verdicts: Sequence[Answer], standing: Sequence[Answer]) -> Label:
    label = Label(image_id=verdicts[0].image_id)
    result = consensus(
        [(each.outcome, each.category_id) for each in standing if each.purpose != Purpose.REVIEW],
        [(each.outcome, each.category_id) for each in standing if each.purpose == Purpose.REVIEW],
    )
    if isinstance(result, Unsettled):
        label.state = _STATES[result]
    else:
        label.state, label.category_id = result
    if standing:
        # A correction, a second answer or a review keeps the image's place in the order served.
        checks = (Purpose.SECOND, Purpose.REVIEW)
        sources = {_source(each) for each in standing if each.purpose not in checks}
        find = next((each for each in verdicts if _source(each) in sources), verdicts[0])
        label.item_id, label.purpose = find.item_id, find.purpose
    return label


def _source(answer: Answer) -> tuple[int | None, str, int | None]:
    """An answer and its corrections share it, also once their item is deleted with its queue."""
    return answer.item_id, answer.purpose, answer.position


def _update_what_is_asked(standing: dict[int, list[Answer]]) -> None:
    answered = [image for image, answers in standing.items() if answers]
    withdrawn = [image for image, answers in standing.items() if not answers]
    checked = [
        image
        for image in answered
        if len(standing[image]) > 1 or standing[image][0].purpose == Purpose.REVIEW
    ]
    free_slot(answered, Lease.FIRST_SLOT)
    free_slot(checked, Lease.SECOND_SLOT)
    _drop_second_requests(checked + withdrawn)
    for images, is_open in ((answered, False), (withdrawn, True)):
        _set_audits_open(images, is_open)
        _set_requests_open(images, is_open)


@prepared.delete
def _drop_second_requests(image_ids: Collection[int]) -> QuerySet[SecondRequest]:
    return SecondRequest.objects.filter(image__in=image_ids)


def _opener(kind: type[Audit | RequestedEntry]) -> Callable[[Collection[int], bool], object]:
    return prepared.update(
        lambda images, is_open: (
            kind.objects.filter(entry__in=Entry.objects.filter(image__in=images)),
            {"is_open": is_open},
        )
    )


_set_audits_open, _set_requests_open = _opener(Audit), _opener(RequestedEntry)
