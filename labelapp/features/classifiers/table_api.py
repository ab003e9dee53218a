from typing import Any

from ninja import File, Form, Query, Router, Schema, UploadedFile

from labelapp.base.errors import Conflict
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.classifiers.table_rows import entries_without_row, upload_rows
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest, sent_file
from labelapp.web.schemas import Started, Window

router = Router(tags=["Models"])


class MissingRow(Schema):
    file_name: str


class MissingRows(Schema):
    count: int
    items: list[MissingRow]


@router.post("/models/{int:model_id}/rows", response=Started, auth=needs(ModelVersion, Role.LEAD))
@logged_as("Added rows to a table of predictions")
def add_rows(
    request: SignedInRequest,
    model_id: int,
    file: File[UploadedFile | None] = None,
    file_upload: Form[str] = "",
    pool: Form[int | None] = None,
) -> Started:
    """Add rows to a table of predictions, for leads. Its queues are then scored again.

    Rows that are stored already are passed over. If one would change a stored prediction, the job
    fails and adds none. Give a `pool` if its images have the names of another pool's.
    """
    model = fetch(request.user, ModelVersion, model_id, Role.LEAD)
    meant = None if pool is None else fetch(request.user, Pool, pool)
    with sent_file(request) as sent:
        return Started(job=upload_rows(request.user, model, sent, meant).pk)


@router.get("/queues/{int:queue_id}/missing-rows", response=MissingRows)
def missing_rows(request: SignedInRequest, queue_id: int, window: Query[Window]) -> dict[str, Any]:
    """The images for which a table of predictions has no row, for leads. No figure counts them."""
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    if queue.ranker is None:
        raise Conflict(f"The pool has not been scored. {queue.job.error}".strip())
    indices = entries_without_row(queue)
    page = indices[window.offset : window.offset + window.limit].tolist()
    entries = queue.pool.entries.filter(index__in=page).order_by("index")
    return {"count": len(indices), "items": list(entries.values("file_name"))}
