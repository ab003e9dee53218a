from typing import Any, Literal

from django.http import Http404
from ninja import Field, File, Form, Query, Router, Schema, UploadedFile

from labelapp.base.errors import Conflict
from labelapp.core.labeling import focus
from labelapp.core.labeling.evidence import results_of
from labelapp.core.labeling.exposed import exposed_part
from labelapp.core.metadata.exif import request_exif
from labelapp.core.metadata.storing import delete_column
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Role
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from labelapp.core.slices import slices_of
from labelapp.features.slices.comparing import worse_slices_of
from labelapp.features.slices.services import dividing_columns, narrow_to_slice
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest, sent_file
from labelapp.web.schemas import Started, Window
from labelapp.workflows.importing.metadata import upload_metadata

router = Router(tags=["Slices"])


class ColumnOut(Schema):
    name: str
    kind: Literal["text", "number", "date"]
    values: list[str] = Field(description="Numbers and dates are binned.")
    images: int = Field(description="Those that have a value.")


class ColumnsOut(Schema):
    count: int
    items: list[ColumnOut]


class RangeOut(Schema):
    estimate: float | None
    low: float
    high: float


class SliceOut(Schema):
    value: str
    images: int
    labelled: int
    bugs: int = Field(description="Those found so far.")
    accuracy: RangeOut = Field(description="`estimate` is null if nobody can tell any image.")
    flagged: bool = Field(description="Worse than the other images, beyond what chance explains.")


class SlicesOut(Schema):
    by: str
    count: int
    items: list[SliceOut]
    exposed: int = Field(description="Images that the model may have learnt, which flatter it.")


class SliceIn(Schema):
    by: str
    value: str


class FocusOut(Schema):
    title: str | None = Field(description="Null if the queue serves its whole pool.")
    left: int = Field(description="Images that it has yet to serve.")


class WorseSliceOut(SliceIn):
    images: int
    fixed: int = Field(description="Of the labelled images that neither version can have learnt.")
    regressed: int
    difference: RangeOut = Field(description="The new accuracy minus the old, from -1 to 1.")


class WorseSlicesOut(Schema):
    count: int
    items: list[WorseSliceOut]


@router.post("/pools/{int:pool_id}/metadata", response=Started, auth=needs(Pool, Role.LEAD))
@logged_as("Imported metadata")
def add_metadata(
    request: SignedInRequest,
    pool_id: int,
    file: File[UploadedFile | None] = None,
    file_upload: Form[str] = "",
    segment: Form[int | Literal["all"] | None] = None,
) -> Started:
    """For leads: attach the other columns of a table that has a file name column.

    It replaces only the cells that it has. Rows that cannot be used are in the job's `warnings`.
    `segment` is as for a label file.
    """
    pool = fetch(request.user, Pool, pool_id, Role.LEAD)
    with sent_file(request) as sent:
        return Started(job=upload_metadata(pool, sent, segment).pk)


@router.get("/pools/{int:pool_id}/metadata", response=ColumnsOut)
def list_columns(request: SignedInRequest, pool_id: int, window: Query[Window]) -> dict[str, Any]:
    """For leads: the columns from tables, and those read from EXIF tags so far."""
    columns = fetch(request.user, Pool, pool_id, Role.LEAD).columns.defer("codes").order_by("id")
    return {"count": len(columns), "items": window.of(list(columns))}


@router.delete("/pools/{int:pool_id}/metadata", response={204: None})
@logged_as("Removed a metadata column")
def remove_column(request: SignedInRequest, pool_id: int, column: str) -> None:
    """For leads."""
    delete_column(fetch(request.user, Pool, pool_id, Role.LEAD), column)


@router.get("/queues/{int:queue_id}/slices", response=SlicesOut)
def list_slices(
    request: SignedInRequest, queue_id: int, window: Query[Window], by: str = ""
) -> dict[str, Any]:
    """For leads: each value's accuracy on the whole pool, with a 95% interval, the worst first.

    `by` is a metadata column, `predicted`, `folder`, `upload`, `image_size`, `exif_date` or
    `exif_camera`. Refused with 409 until the pool is scored and, for the last two, its tags read.
    """
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    if queue.job.is_active and queue.ranker and arrays.scored(queue.ranker) < queue.pool.size:
        raise Conflict("The pool's newest images have no predictions yet. Ask again later.")
    by, results = by or next(iter(dividing_columns(queue))), results_of(queue)
    found, exposed = slices_of(queue, by, results), exposed_part(queue, results)
    unknowable = {"estimate": None, "low": 0, "high": 1}
    items = [vars(each) | {"accuracy": each.accuracy or unknowable} for each in window.of(found)]
    learnt = exposed.images if exposed else 0
    return {"by": by, "count": len(found), "items": items, "exposed": learnt}


@router.get("/queues/{int:queue_id}/focus", response=FocusOut)
def get_focus(request: SignedInRequest, queue_id: int) -> FocusOut:
    """For leads: the slice to which the queue is narrowed."""
    return _focus_of(fetch(request.user, Queue, queue_id, Role.LEAD))


@router.put("/queues/{int:queue_id}/focus", response=FocusOut, auth=needs(Queue, Role.LEAD))
@logged_as("Narrowed a queue to a slice")
def narrow_queue(request: SignedInRequest, queue_id: int, body: SliceIn) -> FocusOut:
    """For leads: serve this slice in place of the ranked picks. Audits go on as before."""
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    narrow_to_slice(queue, body.by, body.value)
    return _focus_of(queue)


@router.delete("/queues/{int:queue_id}/focus", response={204: None})
@logged_as("Widened a queue to its whole pool")
def widen_queue(request: SignedInRequest, queue_id: int) -> None:
    """For leads: serve the whole pool again."""
    focus.widen(fetch(request.user, Queue, queue_id, Role.LEAD))


@router.get("/comparisons/{int:queue_id}/slices", response=WorseSlicesOut)
def list_worse_slices(
    request: SignedInRequest, queue_id: int, window: Query[Window]
) -> dict[str, Any]:
    """For leads: the slices of any column that got worse, by more than chance explains.

    Refused with 409 until both models have scored the pool, and its EXIF tags have been read.
    """
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    if not queue.is_comparison:
        raise Http404(f"There is no comparison {queue_id} in your projects.")
    if request_exif(queue.pool):
        raise Conflict("The images' EXIF tags are being read. Ask again soon.")
    found = worse_slices_of(queue) or []
    return {"count": len(found), "items": window.of(found)}


def _focus_of(queue: Queue) -> FocusOut:
    own = focus.focus_of(queue)
    return FocusOut(title=own.title if own else None, left=len(focus.waiting(queue)))
