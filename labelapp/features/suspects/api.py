from typing import Any

from ninja import Field, Query, Router, Schema

from labelapp.base.errors import Conflict
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.suspects import sending
from labelapp.features.suspects.listing import SuspectList
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import WholeNumber, Window

router = Router(tags=["Suspect labels"])
_SUSPECTS = "/queues/{int:queue_id}/suspect-labels"


class SuspectOut(Schema):
    file_name: str = Field(alias="tile.file_name")
    label: str = Field(alias="tile.label")
    suggested: str = Field(description="The likeliest class other than the label")
    score: float = Field(description="The estimated chance that the label is wrong")
    image: int = Field(alias="tile.image_id")
    image_url: str = Field(alias="tile.image_url")
    is_in_review: bool


class SuspectsOut(Schema):
    count: int
    items: list[SuspectOut]
    reviewed: sending.Reviewed


class SendIn(Schema):
    count: WholeNumber = Field(ge=1, le=sending.MOST_SENT)


class MovedOut(Schema):
    images: int


@router.get(_SUSPECTS, response=SuspectsOut)
def list_suspects(request: SignedInRequest, queue_id: int, window: Query[Window]) -> dict[str, Any]:
    """Every label without a review, the likeliest to be wrong first. 409 while they are ranked."""
    suspects = SuspectList(fetch(request.user, Queue, queue_id, Role.LEAD))
    if not suspects.refresh():
        raise Conflict("The labels are being ranked. Ask again in a moment.")
    return {
        "count": len(suspects),
        "items": suspects[window.offset : window.offset + window.limit],
        "reviewed": sending.reviewed_suspects(suspects.table.pool, suspects.table.predicted),
    }


@router.post(f"{_SUSPECTS}/review", response=MovedOut, auth=needs(Queue, Role.LEAD))
@logged_as("Sent suspect labels to Review")
def send_suspects(request: SignedInRequest, queue_id: int, body: SendIn) -> MovedOut:
    """The likeliest `count` that are not in Review yet. Each keeps its label until its review."""
    suspects = SuspectList(fetch(request.user, Queue, queue_id, Role.LEAD))
    return MovedOut(images=sending.send_to_review(suspects, body.count))


@router.delete(f"{_SUSPECTS}/review", response=MovedOut)
@logged_as("Took suspect labels out of Review")
def take_suspects_back(request: SignedInRequest, queue_id: int) -> MovedOut:
    """Those of the queue's pool that still wait."""
    return MovedOut(images=sending.take_back(fetch(request.user, Queue, queue_id, Role.LEAD).pool))
