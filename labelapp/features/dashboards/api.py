from typing import Any

from django.http import Http404, HttpResponse
from ninja import Query, Router, Schema

from labelapp.core.labeling.evidence import results_of
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards import replays, sign_offs
from labelapp.features.dashboards.figures import queue_figures
from labelapp.features.dashboards.overview import Overview, overview
from labelapp.features.dashboards.per_class import ClassRows
from labelapp.features.dashboards.report import report_html
from labelapp.features.dashboards.samples import SampleStatus
from labelapp.features.dashboards.schemas import (
    ClassesOut,
    JobOut,
    MetricsOut,
    PlanOut,
    ReplayOut,
    SampleOut,
)
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import Number, ShortList, WholeNumber, Window

router = Router(tags=["Results"])


class SignOffIn(Schema):
    width: Number = sign_offs.DEFAULT_WIDTH


class ReplayIn(Schema):
    methods: ShortList[str] = replays.DEFAULT_METHODS
    budget: WholeNumber = replays.DEFAULT_BUDGET


def _queue(request: SignedInRequest, queue_id: int) -> Queue:
    return fetch(request.user, Queue, queue_id, Role.LEAD)


@router.get("/queues/{int:queue_id}/metrics", response=MetricsOut)
def metrics(request: SignedInRequest, queue_id: int) -> Overview:
    """Over every label that the pool has. Null where there is no figure yet.

    `accuracy` uses the labels, the ranker, audits and samples. Its interval holds at every look.
    `rauc` and `versions` cover the queue's own ranked picks only.
    """
    return overview(_queue(request, queue_id))


@router.get("/queues/{int:queue_id}/metrics/classes", response=ClassesOut)
def class_metrics(request: SignedInRequest, queue_id: int, window: Query[Window]) -> dict[str, Any]:
    """Precision and recall, the class with the most expected bugs first. Empty without labels."""
    queue = _queue(request, queue_id)
    rows = ClassRows(queue, results_of(queue))
    return {"count": len(rows), "items": rows[window.offset : window.offset + window.limit]}


@router.get("/queues/{int:queue_id}/sign-off/plan", response=PlanOut)
def plan_sign_off(
    request: SignedInRequest, queue_id: int, width: float = sign_offs.DEFAULT_WIDTH
) -> sign_offs.Plan:
    """How many labels a 95% interval of this width should need. 0.04 is about ±2 points."""
    queue = _queue(request, queue_id)
    return sign_offs.plan(queue, queue_figures(queue), width)


@router.post("/queues/{int:queue_id}/sign-off", response=SampleOut, auth=needs(Queue, Role.LEAD))
@logged_as("Drew a sign-off sample")
def draw_sign_off(request: SignedInRequest, queue_id: int, body: SignOffIn) -> SampleStatus | None:
    """Draw a sample for this width, which the queue serves before any ranked pick.

    Follow it under `sign_off` in the metrics. Refused with 409 while another is unfinished.
    """
    sign_offs.draw(request.user, _queue(request, queue_id), body.width)
    return overview(_queue(request, queue_id)).sign_off


@router.delete("/queues/{int:queue_id}/sign-off", response={204: None})
@logged_as("Cancelled a sign-off sample")
def cancel_sign_off(request: SignedInRequest, queue_id: int) -> None:
    """Stop serving the unfinished sample. The labels given so far stay."""
    sign_offs.cancel(_queue(request, queue_id))


@router.post("/queues/{int:queue_id}/replay", response=JobOut, auth=needs(Queue, Role.LEAD))
@logged_as("Started a replay")
def start_replay(request: SignedInRequest, queue_id: int, body: ReplayIn) -> JobOut:
    """On a fully labelled pool, let each method choose `budget` labels, starting from none.

    The default is every method but `prima`, which is slow to score.
    """
    return JobOut(job=replays.start_replay(_queue(request, queue_id), body.methods, body.budget).pk)


@router.get("/queues/{int:queue_id}/replay", response=ReplayOut)
def get_replay(
    request: SignedInRequest, queue_id: int, job: int | None = None
) -> replays.Comparison:
    """The latest replay that finished, or the latest of all while none has. `job` asks for another.

    A replay's curves appear one by one until its job is done.
    """
    queue = _queue(request, queue_id)
    if comparison := replays.latest_replay(queue, queue_figures(queue), job):
        return comparison
    by_job = "" if job is None else f" by job {job}"
    raise Http404(f"Queue {queue_id} has not been replayed{by_job}.")


@router.get("/queues/{int:queue_id}/report.html", url_name="report")
@logged_as("Downloaded the report")
def report(request: SignedInRequest, queue_id: int) -> HttpResponse:
    """The figures, curves and example bugs as one file that needs no network."""
    queue = _queue(request, queue_id)
    return HttpResponse(
        report_html(queue),
        headers={"Content-Disposition": f'attachment; filename="queue-{queue.pk}-report.html"'},
    )
