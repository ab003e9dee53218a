from typing import Any

from ninja import Field, Query, Router, Schema

from labelapp.core.browsing.listing import Listing
from labelapp.core.browsing.orders import MOST_CONFIDENT
from labelapp.core.browsing.table import Table
from labelapp.core.browsing.tiles import Tile
from labelapp.core.cases.models import Status
from labelapp.core.cases.selectors import TOP_LEVEL, bugs_among, cases_of
from labelapp.core.cases.surveys import request_survey
from labelapp.core.cases.themes import OTHER, request_themes, theme_map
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
    theme: int | None = Field(default=None, description=f"Its id; {OTHER} for bugs in none")
    group: int | None = Field(default=None, description="As each bug gives it")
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
    theme: int | None = Field(description="Its id")
    group: int = Field(
        description="Its theme's number, from 1. Bugs in no theme have the next number, and every "
        "bug has 0 until the themes have been found."
    )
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
    themes = theme_map(queue)
    groups = {each: n for n, each in enumerate([*themes.themes, OTHER], start=themes.is_found)}
    if given.pop("group", None):
        ids = [x for x in groups if groups[x] == filters.group and filters.theme in (None, x)]
        if not ids:
            return {"count": 0, "items": []}
        given["theme"] = [str(ids[0])]
    bugs = Listing(Table(queue), given | {"show": ["bugs"]}, MOST_CONFIDENT)

    def item(tile: Tile) -> dict[str, Any]:
        theme = themes.theme_of(tile.entry)
        pk = theme.pk if theme else None
        return vars(tile) | {"theme": pk, "group": groups[pk or OTHER]}

    # A label may have been corrected since the bugs were listed.
    items = [item(x) for x in bugs.tiles(window.offset, window.offset + window.limit) if x.is_bug]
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
    """Find the themes and draw the map, from the labels as they stand."""
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    return Started(job=request_survey(queue, waits_for=[request_themes(queue)]).pk)
