"""Finds the row that a request names. Outsiders get 404, so they learn nothing of a project."""

from typing import Any, TypeVar

from django.db.models import Model
from django.http import Http404

from labelapp.base import request_state
from labelapp.base.errors import Archived
from labelapp.core.accounts.models import User
from labelapp.core.projects.access import require, role_of
from labelapp.core.projects.models import Project, Role

Row = TypeVar("Row", bound=Model)


def fetch(
    user: User, kind: type[Row], pk: int, role: Role = Role.ANNOTATOR, *, if_archived: bool = False
) -> Row:
    """The project, or the row that belongs to one, if the user has this role there.

    A request that writes is refused in an archived project, unless `if_archived` allows it.
    """
    rows: Any = kind._default_manager
    if kind is Project:
        row = project = rows.filter(pk=pk, deletion=None).first()
    else:
        row = rows.filter(pk=pk, project__deletion=None).select_related("project").first()
        project = row and row.project
    held = role_of(user, project.pk) if row else None
    if held is None:
        raise Http404(f"There is no {kind._meta.verbose_name} {pk} in your projects.")
    if held < role:
        require(user, project.pk, role)

    state = request_state.current()
    if state.writes and project.archived_at and not if_archived:
        raise Archived
    state.project_id = state.project_id or project.pk
    if row not in state.rows:
        state.rows.append(row)
    return row
