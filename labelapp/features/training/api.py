from typing import Annotated, Any

from ninja import Field, Query, Router, Schema
from pydantic import ConfigDict

from labelapp.core.browsing.table import Table
from labelapp.core.browsing.tiles import tiles_of
from labelapp.core.cases.training import MOST_PICKS, finished_picks
from labelapp.core.labeling.models import Purpose
from labelapp.core.labeling.requested import cancel_requests
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.training import services
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import ShortList, Started, WholeNumber, Window

router = Router(tags=["What to train on"])
_PICKS = "/queues/{int:queue_id}/training-picks"


class PicksIn(Schema):
    # A misspelt field must not pass for the whole queue.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    count: WholeNumber = Field(services.USUAL_PICKS, ge=1, le=MOST_PICKS)
    filters: Annotated[dict[str, ShortList[str]], Field(max_length=50)] = Field(
        {}, description='As in the image browser\'s address, such as {"theme": ["7"]}.'
    )


class PickOut(Schema):
    entry: int = Field(description="Its index in the pool")
    file_name: str
    label: str | None
    predicted: str
    image_url: str


class PickProgressOut(Schema):
    labelled: int = Field(description="Picks with a class. Only these are exported.")
    unanswered: int
    at_the_desk: int = Field(description="Unanswered picks that annotators are served first")


class PicksOut(PickProgressOut):
    count: int
    items: list[PickOut]


@router.post(_PICKS, response=Started, auth=needs(Queue, Role.LEAD))
@logged_as("Picked images to train on")
def pick_for_training(request: SignedInRequest, queue_id: int, body: PicksIn) -> Started:
    """A varied set of likely mistakes, never held out. It replaces the queue's earlier picks."""
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    return Started(job=services.start_picking(queue, body.count, body.filters).pk)


@router.get(_PICKS, response=PicksOut)
def list_picks(request: SignedInRequest, queue_id: int, window: Query[Window]) -> dict[str, Any]:
    """The most useful first. It answers 409 while they are picked."""
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    picks, table = finished_picks(queue), Table(queue)
    items = [vars(x) | {"label": x.label or None} for x in tiles_of(table, window.of(picks))]
    return {"count": len(picks), "items": items, **vars(services.progress_of(table, picks))}


@router.post(f"{_PICKS}/labelling", response=PickProgressOut)
@logged_as("Sent training picks to the desk")
def label_picks(request: SignedInRequest, queue_id: int) -> services.Progress:
    """The queue serves the unanswered picks before its own."""
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    services.send_to_desk(queue)
    return services.progress_of(Table(queue), finished_picks(queue))


@router.delete(f"{_PICKS}/labelling", response=PickProgressOut)
@logged_as("Took training picks off the desk")
def stop_labelling_picks(request: SignedInRequest, queue_id: int) -> services.Progress:
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    picks = finished_picks(queue)
    cancel_requests(queue, Purpose.TRAINING)
    return services.progress_of(Table(queue), picks)
