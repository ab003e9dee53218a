from datetime import datetime
from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema

from labelapp.base.errors import Conflict
from labelapp.core.browsing.table import Table
from labelapp.core.jobs.failures import refuse_failure
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.batches.rows import Batch, batch_rows
from labelapp.features.dashboards.batches.services import accept, request_check
from labelapp.features.dashboards.figures import refuse_disagreement_queue
from labelapp.features.dashboards.schemas import AccuracyOut
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import Window

router = Router(tags=["Results"])


class UnfamiliarOut(Schema):
    entry: int = Field(description="Its index in the pool")
    file_name: str
    image_url: str
    thumbnail_url: str


class BatchOut(Schema):
    id: int = Field(alias="segment.pk")
    name: str = Field(alias="segment.name")
    added_at: datetime
    added: int = Field(alias="segment.size")
    look: Literal["first", "too_few", "usual", "flagged", "accepted", "unchecked"] = Field(
        description="`too_few` images came before it. `unchecked` means that its job stopped."
    )
    flagged: bool = Field(description="It looks unlike the earlier ones, and is not accepted.")
    changes: list[str] = Field(description="How it differs, the clearest first.")
    unfamiliar: list[UnfamiliarOut] = Field(description="The images that differ most.")


class BatchesOut(Schema):
    count: int
    items: list[BatchOut]


class ScoredBatchOut(BatchOut):
    images: int = Field(0, alias="figures.images", description="Those with a prediction.")
    labelled: int = Field(0, alias="figures.labelled")
    bugs: int = Field(0, alias="figures.bugs")
    accuracy: AccuracyOut | None = Field(None, alias="figures.accuracy")


class ScoredBatchesOut(Schema):
    count: int
    items: list[ScoredBatchOut]


@router.get("/pools/{int:pool_id}/batches", response=BatchesOut)
def pool_batches(request: SignedInRequest, pool_id: int, window: Query[Window]) -> dict[str, Any]:
    """For leads: what each upload or sync added, the newest first, and how it looks.

    Refused with 409 until the newest has been compared with the earlier ones.
    """
    pool = fetch(request.user, Pool, pool_id, Role.LEAD)
    _require_checks(pool)
    return _page(batch_rows(pool), window)


@router.get("/queues/{int:queue_id}/batches", response=ScoredBatchesOut)
def queue_batches(request: SignedInRequest, queue_id: int, window: Query[Window]) -> dict[str, Any]:
    """For leads: the pool's batches, with the model's accuracy and bugs in each.

    Refused with 409 until the newest has been scored, and compared with the earlier ones.
    """
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    refuse_disagreement_queue(queue, "figures by batch")
    _require_checks(queue.pool)
    if not queue.ranker or (queue.job.is_active and Table(queue).size < queue.pool.size):
        refuse_failure(queue.job, "The pool could not be scored.")
        raise Conflict("The pool's newest images have no predictions yet. Ask again later.")
    return _page(batch_rows(queue), window)


@router.post("/pools/{int:pool_id}/batches/{int:batch_id}/accept", response={204: None})
@logged_as("Accepted a flagged batch")
def accept_batch(request: SignedInRequest, pool_id: int, batch_id: int) -> None:
    """For leads: say that a flagged batch is normal. Later ones like it are then not flagged."""
    pool = fetch(request.user, Pool, pool_id, Role.LEAD)
    accept(get_object_or_404(pool.segments, pk=batch_id))


def _require_checks(pool: Pool) -> None:
    if request_check(pool):
        raise Conflict("The newest images are being compared with the others. Ask again later.")


def _page(batches: list[Batch], window: Window) -> dict[str, Any]:
    return {"count": len(batches), "items": window.of(batches)}
