from typing import Any

from ninja import Field, Query, Router, Schema

from labelapp.core.browsing.listing import Listing
from labelapp.core.browsing.table import Table
from labelapp.core.cases.models import Status
from labelapp.core.cases.selectors import TOP_LEVEL, bugs_among, cases_of
from labelapp.core.cases.surveys import UNGROUPED, group_numbers, request_survey, survey_of
from labelapp.core.cases.triage import mark_bugs
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.explore.counts import pair_counts
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import ShortList, Started, WholeNumber, Window
from prioritization.classnames import NONE_OF_THESE

router = Router(tags=["Errors"])


class Filters(Schema):
    """An empty one lets everything through."""

    label: str = Field(default="", description=f"A class's name, or `{NONE_OF_THESE}`")
    predicted: str = Field(default="", description="A class's name")
    folder: str = Field(
        default="", description=f"The file name up to its last slash, or `{TOP_LEVEL}`"
    )
    group: int | None = Field(
        default=None, description=f"A similarity group; {UNGROUPED} for bugs in none"
    )
    tag: str = ""
    status: Status | None = None


class BugOut(Schema):
    entry: int = Field(description="Its index in the pool")
    file_name: str
    label: str
    predicted: str
    confidence: float | None = Field(description="Null if a table of predictions gives none")
    image_url: str
    preview_url: str
    thumbnail_url: str
    group: int
    status: Status
    tags: list[str]


class BugsOut(Schema):
    count: int = Field(description="Of all the bugs that match, not of this page")
    items: list[BugOut]


@router.get("/queues/{int:queue_id}/bugs", response=BugsOut)
def list_bugs(
    request: SignedInRequest, queue_id: int, filters: Query[Filters], window: Query[Window]
) -> dict[str, Any]:
    """The entries whose label differs from the prediction, the most confident mistake first."""
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    given = {name: [str(value)] for name, value in filters.model_dump(exclude_none=True).items()}
    bugs, groups = (
        Listing(Table(queue), given | {"show": ["bugs"]}),
        group_numbers(survey_of(queue)),
    )
    # A label may have been corrected since the bugs were listed.
    tiles = [x for x in bugs.tiles(window.offset, window.offset + window.limit) if x.is_bug]
    items = [vars(tile) | {"group": groups.get(tile.entry, UNGROUPED)} for tile in tiles]
    return {"count": len(bugs), "items": items}


class MarksIn(Schema):
    entries: ShortList[WholeNumber]
    status: Status | None = None
    add_tags: ShortList[str] = []
    remove_tags: ShortList[str] = []


class MarkedOut(Schema):
    marked: int


@router.post("/queues/{int:queue_id}/bugs", response=MarkedOut, auth=needs(Queue, Role.LEAD))
@logged_as("Triaged bugs")
def triage_bugs(request: SignedInRequest, queue_id: int, body: MarksIn) -> MarkedOut:
    """Set the status of bugs, and add or remove tags, which are stored in lower case.

    Both belong to the model and the image, and change no label and no figure. If one of the
    entries is not a bug, the answer is 409 and none is changed.
    """
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    return MarkedOut(marked=mark_bugs(queue, **body.model_dump()))


class PairOut(Schema):
    label: str
    predicted: str
    entries: int


class ConfusionOut(Schema):
    labelled: int
    bugs: int
    count: int = Field(description="Of all the pairs, not of this page")
    items: list[PairOut]


@router.get("/queues/{int:queue_id}/confusion", response=ConfusionOut)
def confusion(request: SignedInRequest, queue_id: int, window: Query[Window]) -> dict[str, Any]:
    """The confusion matrix's cells that are not empty, the largest first, the diagonal included.

    The labelled entries lean towards mistakes, so these counts do not give error rates.
    """
    cases = cases_of(fetch(request.user, Queue, queue_id, Role.LEAD))
    pairs = pair_counts(cases)
    return {
        "labelled": len(cases),
        "bugs": len(bugs_among(cases)),
        "count": len(pairs),
        "items": window.of(pairs),
    }


@router.post("/queues/{int:queue_id}/bugs/groups", response=Started)
@logged_as("Asked for the map and groups")
def group_bugs(request: SignedInRequest, queue_id: int) -> Started:
    """Group the bugs by similarity and draw the map, from the labels as they stand."""
    return Started(job=request_survey(fetch(request.user, Queue, queue_id, Role.LEAD)).pk)
