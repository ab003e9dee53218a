from typing import Literal

from django.http import StreamingHttpResponse
from ninja import Router, Schema

from labelapp.core.cases.training import exportable_picks
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.exports.downloading import download, exported
from labelapp.features.exports.snapshot import Scope, Snapshot
from labelapp.features.exports.writing import write_short_csv
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.requests import SignedInRequest, refuse_unknown_parameters
from prioritization.exchange.exports import export_format

router = Router(tags=["Exports"])


class CountsOut(Schema):
    training: int | None = None
    labels: int
    bugs: int | None = None
    ranking: int | None = None


@router.get("/queues/{int:queue_id}/export.csv", url_name="export")
@logged_as("Exported")
def export(request: SignedInRequest, queue_id: int) -> StreamingHttpResponse:
    """Every labelled image of the pool: `file_name,label,predicted,wrong,confidence`.

    The last three are empty for an image that has not been scored under the model's present spec.
    """
    snapshot = Snapshot.of(fetch(request.user, Queue, queue_id, Role.LEAD))
    refuse_unknown_parameters(request)
    if not snapshot.is_outdated:
        snapshot.require_predictions()
    indices = snapshot.indices(Scope.LABELS)
    snapshot.record_export(indices)
    content, name = write_short_csv(snapshot, indices), f"queue-{queue_id}-labels.csv"
    return download(content, name, "text/csv; charset=utf-8", len(indices))


@router.get("/queues/{int:queue_id}/export/counts", response=CountsOut)
def export_counts(request: SignedInRequest, queue_id: int) -> dict[Scope, int]:
    """How many images each scope would export. Null for one that cannot be exported yet."""
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    refuse_unknown_parameters(request, "format", "scope")  # so that an export's query fits here
    return Snapshot.of(queue).counts()


@router.get("/queues/{int:queue_id}/export")
@logged_as("Exported")
def export_queue(
    request: SignedInRequest, queue_id: int, format: str = "csv", scope: Scope = Scope.LABELS
) -> StreamingHttpResponse:
    """The pool's `labels`, those that are `bugs`, or every image in the order of the `ranking`.

    To train a model, use the scope `training`: the labels without the held-out images, on which
    that model can then be judged. Exported labels cannot decide a later upload's verdict.

    `format` is `csv`, `jsonl` or `label-studio`, or one of these zips with the images:
    `label-studio-images`, `imagefolder`, `cvat`, `fiftyone`, `class-folders`. `X-Image-Count`
    gives the number of rows.
    """
    return _export(request, fetch(request.user, Queue, queue_id, Role.LEAD), format, scope)


@router.get("/queues/{int:queue_id}/training-picks/export", url_name="export_picks")
@logged_as("Exported")
def export_picks(
    request: SignedInRequest, queue_id: int, format: str = "csv"
) -> StreamingHttpResponse:
    """The training picks that have a class, in the formats of a queue's export."""
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    refuse_unknown_parameters(request, "format")
    form, snapshot = export_format(format), Snapshot.of(queue)
    picks = exportable_picks(queue)
    with_class = picks[snapshot.labels_of(picks) > 0]
    return exported(snapshot, with_class, form, f"{queue.name[:60]} picks")


@router.get("/pools/{int:pool_id}/export")
@logged_as("Exported")
def export_pool(
    request: SignedInRequest,
    pool_id: int,
    format: str = "csv",
    scope: Literal["labels", "training"] = "labels",
) -> StreamingHttpResponse:
    """The pool's labels without any model's predictions, in the formats of a queue's export."""
    return _export(request, fetch(request.user, Pool, pool_id, Role.LEAD), format, Scope(scope))


def _export(
    request: SignedInRequest, source: Pool | Queue, format_name: str, scope: Scope
) -> StreamingHttpResponse:
    refuse_unknown_parameters(request, "format", "scope")
    form, snapshot = export_format(format_name), Snapshot.of(source)
    return exported(snapshot, snapshot.indices(scope), form, f"{source.name[:60]} {scope.value}")
