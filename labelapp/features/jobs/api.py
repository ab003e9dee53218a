from datetime import datetime
from typing import Any

from django.core.exceptions import PermissionDenied
from ninja import Field, Router, Schema
from ninja.pagination import paginate

from labelapp.core.jobs import control, presence
from labelapp.core.jobs.models import Job, Lane
from labelapp.core.jobs.progress import Progress, done_of, progress_of
from labelapp.core.projects.access import projects_of
from labelapp.core.projects.models import Project, Role
from labelapp.core.ranking.models import Queue
from labelapp.web.access import fetch
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import LogPagination, Started
from labelapp.workflows import retrying

router = Router(tags=["Jobs"])


class DeviceOut(Schema):
    device: str
    precision: str


class ProgressOut(Schema):
    activity: str
    images_done: int
    images: int
    seconds_left: int | None = Field(description="Of this pass, once its pace is known.")
    text: str


class JobOut(Schema):
    id: int
    title: str
    state: Job.State
    done: int
    total: int
    progress: ProgressOut | None = Field(description="Its current pass over images, if any.")
    error: str | None
    warnings: list[str]
    devices: list[DeviceOut] = Field(description="Where its models ran. Empty if it ran none.")
    stalled: str | None = Field(description="Why it waits, if that is for lack of a worker.")
    created_at: datetime
    ended_at: datetime | None

    @staticmethod
    def resolve_done(job: Job) -> int:
        return done_of(job)

    @staticmethod
    def resolve_progress(job: Job) -> Progress | None:
        return progress_of(job)

    @staticmethod
    def resolve_error(job: Job) -> str | None:
        return job.error or None

    @staticmethod
    def resolve_stalled(job: Job) -> str | None:
        return (" ".join(presence.lane_warnings(needed_by=job)) or None) if job.is_active else None


class WorkerOut(Schema):
    name: str
    lane: Lane
    device: str | None
    seen_at: datetime
    is_live: bool
    is_busy: bool
    job_id: int | None = Field(None, validation_alias="job.pk")


class WorkersOut(Schema):
    workers: list[WorkerOut]
    warnings: list[str]


@router.get("/jobs/{int:job_id}", response=JobOut)
def get_job(request: SignedInRequest, job_id: int) -> Job:
    """Ask until `state` is done, failed or cancelled."""
    return fetch(request.user, Job, job_id)


@router.get("/projects/{int:project_id}/jobs", response=list[JobOut])
@paginate(LogPagination)
def list_jobs(request: SignedInRequest, project_id: int, state: Job.State | None = None) -> Any:
    """Admins only. The newest first."""
    jobs = fetch(request.user, Project, project_id, Role.ADMIN).jobs.order_by("-id")
    return jobs.filter(state=state) if state else jobs


@router.post("/jobs/{int:job_id}/cancel", response=JobOut)
def cancel_job(request: SignedInRequest, job_id: int) -> Job:
    """Admins only. An upload's job stays active until a worker has removed what it stored."""
    control.cancel_job(request.user, fetch(request.user, Job, job_id, Role.ADMIN, if_archived=True))
    return Job.objects.get(pk=job_id)


@router.post("/jobs/{int:job_id}/retry", response=Started)
def retry_job(request: SignedInRequest, job_id: int) -> Started:
    """Admins only. Goes on from where the job stopped. An upload gets 409: send it again."""
    job = fetch(request.user, Job, job_id, Role.ADMIN)
    return Started(job=retrying.retry_job(request.user, job).pk)


@router.post("/queues/{int:queue_id}/rescore", response=Started)
def rescore_queue(request: SignedInRequest, queue_id: int) -> Started:
    """Leads only. Computes the signals that the queue lacks, such as a failed second opinion."""
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    return Started(job=retrying.rescore_queue(request.user, queue).pk)


@router.get("/workers", response=WorkersOut)
def list_workers(request: SignedInRequest) -> dict[str, Any]:
    """For admins of any project: workers seen in the last day, and a warning for an empty lane."""
    if not (request.user.is_superuser or projects_of(request.user, Role.ADMIN).exists()):
        raise PermissionDenied("This needs the admin role in a project.")
    return {"workers": presence.sightings(request.user), "warnings": presence.lane_warnings()}
