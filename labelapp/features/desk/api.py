from typing import Annotated

from ninja import Field, Query, Router, Schema
from pydantic import StringConstraints

from labelapp.core.desk.models import Note
from labelapp.core.desk.selectors import DescribedClass, described_classes
from labelapp.features.desk import selectors, services
from labelapp.web.audit_log import logged_as, not_logged
from labelapp.web.authentication import checked_by
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import WholeNumber

router = Router(tags=["Desk"])

_Action = Annotated[str, StringConstraints(pattern=r"^[a-z_]{1,20}(:[0-9]{1,18})?$")]
_KeyCode = Annotated[str, StringConstraints(pattern=r"^[A-Z][A-Za-z0-9]{1,23}$")]


class NoteIn(Schema):
    item: WholeNumber
    text: str = Field(max_length=services.MAX_NOTE_LENGTH)
    key: str = Field("", max_length=200)


class NoteOut(Schema):
    id: int
    text: str


class HistoryPage(Schema):
    count: int = Field(40, ge=1, le=200)
    before: int | None = Field(None, ge=1, lt=2**63)


class KeyChanges(Schema):
    changes: dict[_Action, _KeyCode | None]


@router.get("/queues/{int:queue_id}/classes", response=list[DescribedClass])
def queue_classes(request: SignedInRequest, queue_id: int) -> list[DescribedClass]:
    """The classes to answer with, each with its description and its example images' addresses."""
    queue = selectors.fetch_even_if_deleted(request.user, queue_id)
    return described_classes(queue.project_id)


@router.get("/queues/{int:queue_id}/progress", response=selectors.Progress)
def queue_progress(request: SignedInRequest, queue_id: int) -> selectors.Progress:
    """Everyone's answers in this queue, second and gold ones included, and its budget if any."""
    return selectors.progress_of(selectors.fetch_or_successor(request.user, queue_id))


@router.get("/queues/{int:queue_id}/history", response=list[selectors.OwnAnswer])
def own_history(
    request: SignedInRequest, queue_id: int, page: Query[HistoryPage]
) -> list[selectors.OwnAnswer]:
    """The caller's standing answers, newest first, with their own notes. Skips are left out.

    For older ones, give the last `id` as `before`. To correct one, answer its `item` again.
    """
    queue = selectors.fetch_or_successor(request.user, queue_id)
    return selectors.own_answers(request.user, queue, page.count, page.before)


@router.post(
    "/queues/{int:queue_id}/notes", response=NoteOut, auth=checked_by(selectors.require_member)
)
@logged_as("Left a note")
def add_note(request: SignedInRequest, queue_id: int, body: NoteIn) -> Note:
    """Leave the leads a note on an item's image. A repeated `key` stores nothing new."""
    queue = selectors.fetch_even_if_deleted(request.user, queue_id)
    return services.add_note(request.user, queue, body.item, body.text, body.key)


@router.post("/keymap", response=dict[str, str])
@not_logged
def choose_keys(request: SignedInRequest, body: KeyChanges) -> dict[str, str]:
    """Change the caller's keys on the labelling page, and get all that they have chosen.

    `changes` maps an action, such as `skip` or `class:12`, to a key's position as a
    `KeyboardEvent.code`, such as `KeyQ`, or to null for the default.
    """
    return services.choose_keys(request.user, body.changes)
