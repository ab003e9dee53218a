from typing import Any, Literal

from ninja import Field, Query, Router, Schema

from labelapp.core.browsing.listing import Listing
from labelapp.core.browsing.table import Table
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.versions.figures import Change, comparison_figures, scored_ranker
from labelapp.features.versions.selectors import fetch_comparison
from labelapp.features.versions.services import start_comparison, try_version
from labelapp.features.versions.switching import switch
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import Created, WholeNumber, Window

router = Router(tags=["Versions"])


class ComparisonIn(Schema):
    old: WholeNumber
    new: WholeNumber
    pool: WholeNumber


class CountsOut(Schema):
    labelled: int
    fixed: int
    regressed: int
    still_wrong: int
    still_right: int


class ClassCountsOut(CountsOut):
    label: str


class HeldOutOut(Schema):
    images: int = Field(description="Near-duplicates count once.")
    exposed: int = Field(description="Of those. Each counts both for and against a version.")
    in_doubt: int = Field(description="The disagreements among them, and the exposed ones.")
    unlabelled: int = Field(description="Of those in doubt. The queue serves them first.")
    can_decide: bool = Field(description="Whether the labels could still give a verdict.")


class DifferenceOut(Schema):
    estimate: float | None = Field(description="Null until enough labels can be trusted.")
    low: float
    high: float
    exact: bool = Field(description="Every disagreement has a label, and no image is exposed.")
    better: Literal["old", "new"] | None = Field(description="Null while the interval holds 0.")
    held_out: HeldOutOut | None = Field(description="What decides. Null if the whole pool does.")
    disagreements: int
    unlabelled: int = Field(description="Of the disagreements. Disputed ones are among them.")


class ComparisonOut(CountsOut):
    id: int
    old: int
    new: int
    pool: int
    job: int
    images: int
    cannot_tell: int
    difference: DifferenceOut
    advice: str | None = Field(description="The way to a verdict, if held-out images give none.")
    exposed: CountsOut = Field(description="Of the images that either version may have learnt.")
    unexposed: CountsOut
    not_trained_on_labels: list[str] = Field(description="The versions so stated at upload.")
    accuracies: dict[str, float] | None = Field(
        description="`old` and `new`, on a labelled pool with no exposed image."
    )
    classes: list[ClassCountsOut]
    notes: list[str]


class ChangedImageOut(Schema):
    entry: int = Field(description="Its index in the pool")
    file_name: str
    image_url: str
    preview_url: str
    thumbnail_url: str
    label: str
    old: str
    new: str


class ChangedImagesOut(Schema):
    count: int = Field(description="Of all that match, not of this page")
    items: list[ChangedImageOut]


class VersionIn(Schema):
    model: WholeNumber


class VersionQueueOut(Created):
    comparison: int


class SwitchIn(Schema):
    to: WholeNumber


@router.post("/comparisons", response=Created)
@logged_as("Compared two versions")
def add_comparison(request: SignedInRequest, body: ComparisonIn) -> Created:
    """For leads: compare two models on a pool. The job is done when both have scored it.

    The same three ids give the same comparison. Its id is also that of its disagreement queue,
    which starts paused: send `{"state": "open"}` to `PATCH /queues/{id}/settings`.
    """
    old, new = (fetch(request.user, ModelVersion, pk) for pk in (body.old, body.new))
    queue = start_comparison(request.user, old, new, fetch(request.user, Pool, body.pool))
    return Created(id=queue.pk, job=queue.job_id)


@router.get("/comparisons/{int:queue_id}", response=ComparisonOut)
def get_comparison(request: SignedInRequest, queue_id: int) -> dict[str, Any]:
    """For leads. Refused with 409 until both models have scored the pool.

    The counts are of labelled images, which lean towards the old model's mistakes and so flatter
    the new one. `difference` does not: it is the new accuracy minus the old, from -1 to 1, on the
    whole pool, with a 95% interval that holds at every look.

    A version may have learnt the labels that were exported before its upload. If the pool has such
    exposed images, `difference` is that on fresh images, and rests on the held-out ones alone.
    """
    queue = fetch_comparison(request.user, queue_id)
    figures = comparison_figures(queue)
    ids = {"old": queue.baseline_id, "new": queue.model_id, "pool": queue.pool_id}
    return {
        **vars(figures),
        **vars(figures.total),
        **ids,
        "id": queue.pk,
        "job": queue.job_id,
        "labelled": figures.total.labelled,
        "accuracies": figures.accuracies,
        "advice": figures.advice,
    }


@router.get("/comparisons/{int:queue_id}/images", response=ChangedImagesOut)
def list_changed_images(
    request: SignedInRequest,
    queue_id: int,
    window: Query[Window],
    change: Change = "regressed",
    label: str = "",
    exposed: bool | None = None,
) -> dict[str, Any]:
    """For leads: the labelled images behind one count, the new model's surest first."""
    queue = fetch_comparison(request.user, queue_id)
    scored_ranker(queue)
    query: dict[str, list[str]] = {
        "change": [change],
        "label": [label],
        "exposed": [] if exposed is None else [str(exposed)],
    }
    cases = Listing(Table(queue), query)
    tiles = cases.tiles(window.offset, window.offset + window.limit)
    items = [vars(tile) | {"old": tile.earlier, "new": tile.predicted} for tile in tiles]
    return {"count": len(cases), "items": items}


@router.post(
    "/queues/{int:queue_id}/versions", response=VersionQueueOut, auth=needs(Queue, Role.LEAD)
)
@logged_as("Tried a queue with another model")
def add_version_queue(request: SignedInRequest, queue_id: int, body: VersionIn) -> VersionQueueOut:
    """For leads: start a queue like this one for another `model`, and compare the two models.

    If that model has a queue on the pool already, that is the one named.
    """
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    model = fetch(request.user, ModelVersion, body.model)
    alike, comparison = try_version(request.user, queue, model)
    return VersionQueueOut(id=alike.pk, job=alike.job_id, comparison=comparison.pk)


@router.post("/queues/{int:queue_id}/switch", response={204: None}, auth=needs(Queue, Role.LEAD))
@logged_as("Switched annotators to another queue")
def switch_queue(request: SignedInRequest, queue_id: int, body: SwitchIn) -> None:
    """For leads: move this queue's annotators, settings and open work `to` another on its pool.

    From then on a claim here is served by that queue and names it as `moved_to`, and an item of
    either may be answered at both. Refused with 409 until that queue has opened.
    """
    source, target = (fetch(request.user, Queue, pk, Role.LEAD) for pk in (queue_id, body.to))
    switch(request.user, source, target)
