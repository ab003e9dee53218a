from dataclasses import asdict
from typing import Literal

from django.db import transaction
from django.http import Http404
from ninja import Field, Router, Schema

from labelapp.core.accounts.models import User
from labelapp.core.labeling import answering, claiming
from labelapp.core.labeling.models import Outcome
from labelapp.core.ranking.models import Queue
from labelapp.web.access import fetch
from labelapp.web.audit_log import not_logged
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import WholeNumber
from prioritization.errors import InputError

router = Router(tags=["Labelling"])


class ClaimIn(Schema):
    count: WholeNumber = Field(ge=1, le=100)
    include_skipped: bool = False


class ItemOut(Schema):
    id: int
    file_name: str
    image_url: str
    choices: list[str] = Field(description="The likeliest few classes, in the project's order.")
    predicted: str | None = Field(description="Null unless the queue shows predictions.")


class ClaimOut(Schema):
    items: list[ItemOut]
    empty_because: claiming.EmptyReason | None
    moved_to: int | None = Field(
        default=None, description="Only after a switch: the queue that served, and to ask from now."
    )


class UndoIn(Schema):
    item: WholeNumber
    key: str = Field("", max_length=200, pattern=r"^[^\x00]*$")


class AnswerIn(UndoIn):
    label: str | None = None
    outcome: Literal["class", "none_of_these", "cannot_tell", "skip"] = "class"


class BatchIn(Schema):
    answers: list[AnswerIn] = Field(max_length=200)


class FeedbackOut(Schema):
    item: int | None
    predicted: str | None = None
    wrong: bool | None = None
    reason: str | None = None
    bug_number: int | None = Field(
        default=None,
        description="If `wrong`: the model's known bugs in the pool, after this answer.",
    )


class ResultOut(FeedbackOut):
    error: str | None = Field(default=None, description="Why this answer was refused, if it was.")


class BatchOut(Schema):
    results: list[ResultOut]


@router.post("/queues/{int:queue_id}/claim", response=ClaimOut, exclude_defaults=True)
@not_logged
def claim(request: SignedInRequest, queue_id: int, body: ClaimIn) -> claiming.Claim:
    """The caller's leases, renewed and topped up to `count`, as far as the budget allows."""
    queue = fetch(request.user, Queue, queue_id)
    return claiming.claim(request.user, queue, body.count, include_skipped=body.include_skipped)


@router.post("/queues/{int:queue_id}/labels", response=FeedbackOut)
@not_logged
def answer(request: SignedInRequest, queue_id: int, body: AnswerIn) -> answering.Feedback:
    """Give a class name as `label`, or another `outcome`. A repeated `key` stores nothing new.

    Any item ever served to the caller may be answered, also late or in a closed queue. Answering
    one again, with a new key, corrects the earlier answer.
    """
    return _store(request.user, fetch(request.user, Queue, queue_id), body)


@router.post("/queues/{int:queue_id}/labels/batch", response=BatchOut)
@not_logged
def answer_many(request: SignedInRequest, queue_id: int, body: BatchIn) -> BatchOut:
    """Several answers in one write, with a result for each in the order sent.

    One that is refused has an `error`, and the others are stored all the same.
    """
    queue = fetch(request.user, Queue, queue_id)
    results = []
    with transaction.atomic():
        for each in body.answers:
            try:
                results.append(ResultOut(**asdict(_store(request.user, queue, each))))
            except (InputError, Http404) as refusal:
                results.append(ResultOut(item=each.item, error=str(refusal)))
    return BatchOut(results=results)


@router.post("/queues/{int:queue_id}/undo", response=FeedbackOut)
@not_logged
def undo(request: SignedInRequest, queue_id: int, body: UndoIn) -> answering.Feedback:
    """Withdraw the caller's last answer to an item, and lease it to them again."""
    queue = fetch(request.user, Queue, queue_id)
    return answering.answer(request.user, queue, body.item, Outcome.UNDO, key=body.key)


def _store(user: User, queue: Queue, body: AnswerIn) -> answering.Feedback:
    if (body.outcome == Outcome.CLASS) != (body.label is not None):
        raise InputError('Give either a class name as "label", or another "outcome".')
    return answering.answer(
        user, queue, body.item, Outcome(body.outcome), label=body.label or "", key=body.key
    )
