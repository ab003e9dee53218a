from typing import Any

from ninja import Field, Query, Router, Schema

from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.duplicates.selectors import Duplicates, accuracies
from labelapp.web.access import fetch
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import Window

router = Router(tags=["Duplicates"])


class Against(Schema):
    against: int | None = Field(None, description="Another pool of the project.")


class DuplicateOut(Schema):
    file_name: str
    other: str = Field(description="In `against`, or else earlier in the same pool.")
    exact: bool = Field(description="The two files have the same bytes.")
    image_url: str
    other_image_url: str


class CopiedOut(Schema):
    images: int = Field(description="The pool's images that have an `other`.")
    share: float = Field(description="Their share of the pool, from 0 to 1.")


class DuplicatesOut(CopiedOut):
    count: int
    items: list[DuplicateOut]


class LeakAccuracyOut(Schema):
    estimate: float
    low: float
    high: float


class LeaksOut(CopiedOut):
    accuracy: LeakAccuracyOut | None = Field(description="On the whole pool, with a 95% interval.")
    accuracy_without: LeakAccuracyOut | None = Field(description="Null until the rest has a label.")
    exposed: int = Field(description="Images whose labels were exported before the model came.")


@router.get("/pools/{int:pool_id}/duplicates", response=DuplicatesOut)
def list_duplicates(
    request: SignedInRequest, pool_id: int, window: Query[Window], query: Query[Against]
) -> dict[str, Any]:
    """For leads: exact, resized, recompressed and lightly cropped copies, in the pool's order.

    Refused with 409 until both pools have been imported.
    """
    found = _duplicates(request, fetch(request.user, Pool, pool_id, Role.LEAD), query)
    items = [
        DuplicateOut(
            file_name=each.own.file_name,
            other=each.other.file_name,
            exact=each.is_exact,
            image_url=each.own.image_url,
            other_image_url=each.other.image_url,
        )
        for each in found.pairs(range(found.count)[window.offset :][: window.limit])
    ]
    return {"count": found.count, "items": items, "images": found.images, "share": found.share}


@router.get("/queues/{int:queue_id}/leaks", response=LeaksOut)
def get_leaks(request: SignedInRequest, queue_id: int, query: Query[Against]) -> dict[str, Any]:
    """For leads: the model's accuracy without the images that `/pools/{id}/duplicates` lists.

    Refused with 409 until the pool is scored.
    """
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    found = _duplicates(request, queue.pool, query)
    return {"images": found.images, "share": found.share, **vars(accuracies(queue, found))}


def _duplicates(request: SignedInRequest, pool: Pool, query: Against) -> Duplicates:
    other = pool if query.against is None else fetch(request.user, Pool, query.against, Role.LEAD)
    return Duplicates(pool, other)
