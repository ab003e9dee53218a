"""Finds the row that a request names. Outsiders get 404, so they learn nothing of a project."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.http import Http404

from labelapp.base import prepared
from labelapp.base.errors import Archived
from labelapp.base.visits import current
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
    row: Any = _finder(kind)(pk)
    project_id = row and (row.pk if isinstance(row, Project) else row.project_id)
    held = role_of(user, project_id) if row else None
    if held is None:
        raise Http404(f"There is no {kind._meta.verbose_name} {pk} in your projects.")
    if held < role:
        require(user, project_id, role)
    reach(row, project_id, if_archived=if_archived)
    return row


@functools.cache
def _finder(kind: type[Model]) -> Callable[[int], Model | None]:
    being_erased = "deletion" if kind is Project else "project__deletion"
    rows: Any = kind._default_manager.filter(**{being_erased: None})
    return prepared.first(lambda pk: rows.filter(pk=pk))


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
