from datetime import date, datetime
from typing import Annotated, Any

from ninja import Field, Query, Router, Schema
from ninja.pagination import paginate

from labelapp.core.projects.access import require_site_admin
from labelapp.core.projects.models import Project, Role
from labelapp.features.activity.selectors import events
from labelapp.web.access import fetch
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import LogPagination

router = Router(tags=["Audit log"])

_Text = Annotated[str, Field(max_length=200)]


class Filters(Schema):
    actor: _Text = ""
    action: _Text = ""
    text: _Text = ""
    since: date | None = None
    until: date | None = None


class EventOut(Schema):
    id: int
    at: datetime
    actor: str
    by_token: bool
    action: str
    target: str
    project_id: int | None
    project_name: str


@router.get("/projects/{int:project_id}/activity", response=list[EventOut])
@paginate(LogPagination)
def list_project_activity(
    request: SignedInRequest, project_id: int, filters: Query[Filters]
) -> Any:
    """Admins only. The newest first; `text` is looked for in the action and the target."""
    return events(fetch(request.user, Project, project_id, Role.ADMIN), **filters.model_dump())


@router.get("/activity", response=list[EventOut])
@paginate(LogPagination)
def list_site_activity(request: SignedInRequest, filters: Query[Filters]) -> Any:
    """Site admins only. Every project's events, deleted projects' too, and sign-ins."""
    require_site_admin(request.user)
    return events(None, **filters.model_dump())
