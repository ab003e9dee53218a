from datetime import datetime

from django.conf import settings
from django.db.models import QuerySet
from ninja import Field, Router, Schema
from ninja.pagination import paginate

from labelapp.base.request_state import nothing_to_record
from labelapp.core.pools import sources
from labelapp.core.pools.models import Original, Pool, Source
from labelapp.core.projects.models import Project, Role
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import Created, LogPagination, Started, WholeNumber

router = Router(tags=["Pools"])

_LOCATION = "A folder's absolute path on the server, or s3://BUCKET/PREFIX."
_MINUTES = "From one sync's start to the next. Null: only on request."


class NewSource(Schema):
    location: str = Field(description=_LOCATION)
    name: str = ""
    sync_minutes: WholeNumber | None = Field(None, description=_MINUTES)


class SourceChange(Schema):
    location: str = Field("", description="Where the same files are now.")
    sync_minutes: WholeNumber | None = Field(None, description=_MINUTES)


class SourceOut(Schema):
    location: str
    sync_minutes: int | None
    synced_at: datetime | None = Field(description="When a sync last succeeded.")
    job: int | None = Field(description="The latest sync.")
    changed: int = Field(description="Images whose file now holds something else.")
    missing: int = Field(description="Images whose file has gone.")
    skipped: int = Field(description="Files that could not be read as images.")


class ProblemOut(Schema):
    path: str
    state: Original.State
    file_name: str | None = Field(description="The image's name in the pool.")
    reason: str = Field(alias="explanation")

    @staticmethod
    def resolve_file_name(original: Original) -> str | None:
        return original.name or None


def _described(source: Source) -> dict[str, object]:
    return {
        "location": source.location,
        "sync_minutes": source.sync_minutes,
        "synced_at": source.synced_at,
        "job": source.job_id,
        **sources.count_problems(source),
    }


@router.get("/projects/{int:project_id}/source-roots", response=list[str])
def list_roots(request: SignedInRequest, project_id: int) -> list[str]:
    """The folders and prefixes within which the operator lets pools read images."""
    fetch(request.user, Project, project_id, Role.ADMIN)
    return settings.SOURCE_ROOTS


@router.post(
    "/projects/{int:project_id}/sources", response=Created, auth=needs(Project, Role.ADMIN)
)
@logged_as("Made a pool of images in place")
def add_source(request: SignedInRequest, project_id: int, body: NewSource) -> Created:
    """A pool whose images stay where they are. `id` is the pool's, and `job` its first sync."""
    project = fetch(request.user, Project, project_id, Role.ADMIN)
    pool, job = sources.create_pool(request.user, project, **body.dict())
    return Created(id=pool.pk, job=job.pk)


@router.get("/pools/{int:pool_id}/source", response=SourceOut)
def get_source(request: SignedInRequest, pool_id: int) -> dict[str, object]:
    return _described(sources.source_of(fetch(request.user, Pool, pool_id, Role.LEAD)))


@router.patch("/pools/{int:pool_id}/source", response=SourceOut, auth=needs(Pool, Role.ADMIN))
@logged_as("Changed a pool's source")
def change_source(request: SignedInRequest, pool_id: int, body: SourceChange) -> dict[str, object]:
    """What the body leaves out stays as it is."""
    source = sources.source_of(fetch(request.user, Pool, pool_id, Role.ADMIN))
    if changes := body.dict(exclude_unset=True):
        sources.change(source, **changes)
    else:
        nothing_to_record()
    return _described(source)


@router.post("/pools/{int:pool_id}/sync", response=Started)
@logged_as("Synced a pool")
def sync(request: SignedInRequest, pool_id: int) -> Started:
    """New files become one segment, and only they are scored. A running sync's job is returned."""
    return Started(job=sources.request_sync(fetch(request.user, Pool, pool_id, Role.LEAD)).pk)


@router.get("/pools/{int:pool_id}/source/problems", response=list[ProblemOut])
@paginate(LogPagination)
def list_problems(request: SignedInRequest, pool_id: int) -> QuerySet[Original]:
    """The files that have changed, have gone or were skipped, in that order."""
    return sources.problems_of(sources.source_of(fetch(request.user, Pool, pool_id, Role.LEAD)))
