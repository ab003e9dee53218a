"""What the request in hand has reached.

Every route finds its rows through `access.fetch`, which reports here. So archived projects are
read-only, and the audit log knows what was touched, with no code for either in the routes.
"""

from contextvars import ContextVar
from dataclasses import dataclass, field
from http import HTTPStatus

from django.db.models import Model, QuerySet
from ninja.errors import HttpError

from labelapp import prepared
from labelapp.projects.models import Project


class Archived(HttpError):
    """Not a 409, which the desk takes as final: it keeps an unsent answer until the restore."""

    def __init__(self) -> None:
        cause = "This project is archived, and so read-only. An admin can restore it."
        super().__init__(HTTPStatus.LOCKED, cause)


@dataclass
class Visit:
    writes: bool = False
    by_token: bool = False
    project_id: int | None = None
    rows: list[Model] = field(default_factory=list)
    jobs_started: list[str] = field(default_factory=list)  # their titles
    is_logged: bool = False


ongoing: ContextVar[Visit] = ContextVar("visit")


def current() -> Visit:
    """Outside a request, one that nothing reads."""
    return ongoing.get(Visit())


def reach(row: Model, project_id: int, *, if_archived: bool) -> None:
    visit = current()
    is_guarded = visit.writes and not if_archived
    if is_guarded and _archived(project_id):
        raise Archived
    visit.project_id = visit.project_id or project_id
    if row not in visit.rows:
        visit.rows.append(row)


@prepared.first
def _archived(project_id: int) -> QuerySet[Project]:
    return Project.objects.filter(pk=project_id, archived_at__isnull=False)
