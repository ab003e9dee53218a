from typing import Any

from ninja import Field, Query, Router, Schema

from labelapp.base.errors import Conflict
from labelapp.core.browsing.listing import Listing
from labelapp.core.browsing.table import Table
from labelapp.core.browsing.theme_cards import sized_themes
from labelapp.core.cases.models import Theme
from labelapp.core.cases.themes import current_themes
from labelapp.core.jobs.failures import refuse_recent_failure
from labelapp.core.labeling.evidence import results_of
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.core.ranking.stored_signals import require_signals
from labelapp.features.themes.services import merge, separate
from labelapp.web.access import fetch
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import WholeNumber, Window
from labelapp.workflows.renaming import rename
from prioritization.errors import InputError

router = Router(tags=["Themes"])


class SizeOut(Schema):
    bugs: int = Field(description="Confirmed by labels")
    expected_bugs: float = Field(description="In the whole pool, the confirmed ones included")


class NamedOut(Schema):
    id: int
    name: str


class ThemeOut(NamedOut, SizeOut):
    images: int = Field(description="Its bugs, and the unlabelled images that resemble them")


class ThemesOut(Schema):
    count: int
    items: list[ThemeOut]
    other: SizeOut = Field(description="What is in no theme")


@router.get("/queues/{int:queue_id}/themes", response=ThemesOut)
def list_themes(request: SignedInRequest, queue_id: int, window: Query[Window]) -> dict[str, Any]:
    """The model's kinds of failure, the largest first. It answers 409 while they are found."""
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    if queue.is_comparison:
        raise InputError("A comparison has no themes. Ask for those of either version's queue.")
    table = Table(queue)
    found, is_current = current_themes(queue, int(table.is_bug.sum()))
    if not is_current:
        require_signals(queue)
        refuse_recent_failure(found.grouping.job, "The themes could not be found.")
        raise Conflict("The themes are being found. Ask again in a moment.")
    evidence = results_of(queue).evidence
    assert evidence
    sized, other = sized_themes(table, found, evidence)
    items = [
        {
            "id": each.theme.pk,
            "name": each.theme.title,
            "bugs": each.bugs,
            "expected_bugs": round(each.expected_bugs, 2),
            "images": len(each.entries),
        }
        for each in window.of(sized)
    ]
    rest = SizeOut(bugs=other.bugs, expected_bugs=round(other.expected_bugs, 2))
    return {"count": len(sized), "items": items, "other": rest}


class ThemeImageOut(Schema):
    entry: int = Field(description="Its index in the pool")
    file_name: str
    label: str | None = Field(description="Null if it has none")
    predicted: str
    image_url: str
    thumbnail_url: str


class ThemeImagesOut(Schema):
    count: int
    items: list[ThemeImageOut]


@router.get("/themes/{int:theme_id}/images", response=ThemeImagesOut)
def theme_images(request: SignedInRequest, theme_id: int, window: Query[Window]) -> dict[str, Any]:
    """Its bugs and the unlabelled images that resemble them, the most typical first."""
    theme = fetch(request.user, Theme, theme_id, Role.LEAD)
    listing = Listing(Table(theme.queue), {"theme": [str(theme.pk)]})
    tiles = listing.tiles(window.offset, window.offset + window.limit)
    return {"count": len(listing), "items": [vars(x) | {"label": x.label or None} for x in tiles]}


class ThemeName(Schema):
    name: str


@router.put("/themes/{int:theme_id}/name", response=NamedOut, auth=needs(Theme, Role.LEAD))
def rename_theme(request: SignedInRequest, theme_id: int, body: ThemeName) -> Theme:
    """The theme then keeps its id and its meaning. An empty name brings back the made one."""
    theme = fetch(request.user, Theme, theme_id, Role.LEAD)
    rename(request.user, theme, body.name)
    return theme


class MergeIn(Schema):
    into: WholeNumber = Field(ge=1, lt=2**63, description="Another theme of the same queue")


@router.post("/themes/{int:theme_id}/merge", response=NamedOut, auth=needs(Theme, Role.LEAD))
def merge_theme(request: SignedInRequest, theme_id: int, body: MergeIn) -> Theme:
    return merge(request.user, fetch(request.user, Theme, theme_id, Role.LEAD), body.into)


@router.post("/themes/{int:theme_id}/separate", response=NamedOut)
def separate_theme(request: SignedInRequest, theme_id: int) -> Theme:
    """The themes that were merged into it stand alone again."""
    theme = fetch(request.user, Theme, theme_id, Role.LEAD)
    separate(request.user, theme)
    return theme
