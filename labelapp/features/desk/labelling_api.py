from dataclasses import asdict
from typing import Literal

from ninja import Router
from pydantic import BaseModel, ConfigDict, Field

from labelapp.core.labeling import answering, claiming
from labelapp.core.labeling.models import Outcome
from labelapp.features.desk.selectors import require_member
from labelapp.web.audit_log import not_logged
from labelapp.web.authentication import checked_by
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import WholeNumber

router = Router(tags=["Labelling"])

_MEMBERS = checked_by(require_member, unless_small=True)


class Schema(BaseModel):
    """Without ninja's resolvers, which these busy routes would pay for and not use."""

    model_config = ConfigDict(from_attributes=True)


class ClaimIn(Schema):
    count: WholeNumber = Field(ge=1, le=100)
    include_skipped: bool = False


class ItemOut(Schema):
    id: int
    file_name: str
    image_url: str
    preview_url: str
    thumbnail_url: str
    width: int
    height: int
    choices: list[str] = Field(description="The likeliest few classes, in the project's order.")
    predicted: str | None = Field(description="Null unless the queue shows predictions.")


class ClaimOut(Schema):
    items: list[ItemOut]
    empty_because: claiming.EmptyReason | None
    moved_to: int | None = Field(
        default=None, description="Only after a switch: the queue that served, and to ask from now."
    )
    governed_by: int | None = Field(
        default=None,
        description="Only in an annotator's own queue: the lead's queue on the same images that "
        "`empty_because` speaks of.",
    )


class UndoIn(Schema):
    item: WholeNumber
    key: str = Field("", max_length=200)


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
        description="If this answer found a new bug: the model's known bugs in the pool. Always "
        "null in a queue with second answers or gold, where it would give those away.",
    )


class ResultOut(FeedbackOut):
    error: str | None = Field(default=None, description="Why this answer was refused, if it was.")


class BatchOut(Schema):
    results: list[ResultOut]


@router.post(
    "/queues/{int:queue_id}/claim", response=ClaimOut, exclude_defaults=True, auth=_MEMBERS
)
@not_logged
def claim(request: SignedInRequest, queue_id: int, body: ClaimIn) -> claiming.Claim:
    """The caller's leases, renewed and topped up to `count`, as far as the budget allows."""
    return claiming.claim(request.user, queue_id, body.count, include_skipped=body.include_skipped)


@router.post("/queues/{int:queue_id}/labels", response=FeedbackOut, auth=_MEMBERS)
@not_logged
def answer(request: SignedInRequest, queue_id: int, body: AnswerIn) -> answering.Feedback:
    """Give a class name as `label`, or another `outcome`. A repeated `key` stores nothing new.

    Any item ever served to the caller may be answered, also late, or once its queue is closed or
    deleted. Answering one again, with a new key, corrects the earlier answer.
    """
    return answering.answer(request.user, queue_id, _submission(body))


@router.post("/queues/{int:queue_id}/labels/batch", response=BatchOut, auth=_MEMBERS)
@not_logged
def answer_many(request: SignedInRequest, queue_id: int, body: BatchIn) -> BatchOut:
    """Several answers in one write, with a result for each in the order sent.

    One that is refused has an `error`, and the others are stored all the same.
    """
    stored = answering.answer_all(request.user, queue_id, list(map(_submission, body.answers)))
    results = [
        ResultOut(**asdict(result))
        if isinstance(result, answering.Feedback)
        else ResultOut(item=each.item, error=str(result))
        for each, result in zip(body.answers, stored, strict=True)
    ]
    return BatchOut(results=results)


@router.post("/queues/{int:queue_id}/undo", response=FeedbackOut, auth=_MEMBERS)
@not_logged
def undo(request: SignedInRequest, queue_id: int, body: UndoIn) -> answering.Feedback:
    """Withdraw the caller's last answer to an item, and lease it to them again."""
    submission = answering.Submission(body.item, Outcome.UNDO, key=body.key)
    return answering.answer(request.user, queue_id, submission)


def _submission(body: AnswerIn) -> answering.Submission:
    return answering.Submission(body.item, Outcome(body.outcome), body.label, body.key)
