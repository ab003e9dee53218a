from typing import Any

from ninja import Field, Router, Schema
from pydantic import ConfigDict

from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.labeling.retrains import request_retrain
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.core.ranking.second_opinion import Estimate, estimate
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import AuditShare, Created, Started, WholeNumber
from labelapp.workflows.queues.notices import queue_notices
from labelapp.workflows.queues.services import create_queue
from prioritization.ranking.methods import DEFAULT_METHOD

router = Router(tags=["Queues"])


class NewQueue(Schema):
    model_config = ConfigDict(extra="forbid")  # a misspelt option must not pass for its default

    model: WholeNumber
    pool: WholeNumber
    method: str = DEFAULT_METHOD
    audit_share: AuditShare = None
    reference: WholeNumber | None = None
    second_opinion: bool | None = Field(
        None,
        description="True embeds every image, and false none. By default a CPU embeds the most "
        "useful few thousand, and a GPU all.",
    )
    input_mutants: WholeNumber | None = None
    model_mutants: WholeNumber | None = None


class QueueOut(Schema):
    id: int
    name: str
    model: int
    pool: int
    baseline: int | None
    method: str
    audit_share: AuditShare
    reference: int | None
    second_opinion: bool
    embeds_all: bool
    notices: list[str]
    job: int
    ranker_version: int | None


class RankerOut(Schema):
    version: int
    stages: list[str]
    peers: list[str]
    second_opinion: bool
    report: dict[str, Any]


class EstimateOut(Schema):
    encoder: str
    images: int
    seconds: float
    measured: bool
    missing: str | None


@router.post("/queues", response=Created)
@logged_as("Started a queue")
def add_queue(request: SignedInRequest, body: NewQueue) -> Created:
    """The job is done when every signal is in. Options other than the defaults need a lead."""
    queue = create_queue(
        request.user,
        fetch(request.user, ModelVersion, body.model),
        fetch(request.user, Pool, body.pool),
        method=body.method,
        audit_share=body.audit_share,
        reference=None if body.reference is None else fetch(request.user, Pool, body.reference),
        second_opinion=body.second_opinion,
        input_mutants=body.input_mutants,
        model_mutants=body.model_mutants,
    )
    return Created(id=queue.pk, job=queue.job_id)


@router.get("/queues/{int:queue_id}", response=QueueOut)
def get_queue(request: SignedInRequest, queue_id: int) -> QueueOut:
    queue = fetch(request.user, Queue, queue_id)
    return QueueOut(
        id=queue.pk,
        name=queue.name,
        model=queue.model_id,
        pool=queue.pool_id,
        baseline=queue.baseline_id,
        method=queue.method,
        audit_share=queue.audit_share,
        reference=queue.reference_id,
        second_opinion=bool(queue.encoder),
        embeds_all=queue.embeds_all,
        notices=queue_notices(queue),
        job=queue.job_id,
        ranker_version=queue.ranker.version if queue.ranker else None,
    )


@router.get("/queues/{int:queue_id}/rankers", response=list[RankerOut])
def list_rankers(request: SignedInRequest, queue_id: int) -> Any:
    return fetch(request.user, Queue, queue_id, Role.LEAD).rankers.order_by("version")


@router.post("/queues/{int:queue_id}/retrain", response=Started)
@logged_as("Asked for a retrain")
def retrain(request: SignedInRequest, queue_id: int) -> Started:
    """When the job ends, the ranking reflects every label given before this call."""
    return Started(job=request_retrain(fetch(request.user, Queue, queue_id, Role.LEAD)).pk)


@router.get("/pools/{int:pool_id}/second-opinion", response=EstimateOut)
def second_opinion_cost(
    request: SignedInRequest, pool_id: int, reference: int | None = None
) -> Estimate:
    """How many images a second opinion has yet to embed, and about how long that takes."""
    ids = [pool_id] if reference is None else [pool_id, reference]
    return estimate([fetch(request.user, Pool, each) for each in ids])
