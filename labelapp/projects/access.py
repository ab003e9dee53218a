"""Who may see and do what. Outsiders get "not found", so that they learn nothing of a project."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied
from django.db import connection
from django.db.models import Model, QuerySet
from django.http import Http404

from labelapp import prepared
from labelapp.accounts.models import User
from labelapp.projects import visits
from labelapp.projects.models import Membership, Project, Role

Row = TypeVar("Row", bound=Model)


def role_of(user: User, project_id: int) -> Role | None:
    if user.is_superuser:
        return Role.ADMIN
    role = _stored_role(user.pk, project_id)
    return Role(role) if role else None


@prepared.first
def _stored_role(user: int, project: int) -> QuerySet[Membership, int]:
    return Membership.objects.filter(user=user, project=project).values_list("role", flat=True)


def visible_projects(user: User) -> QuerySet[Project]:
    return projects_of(user).filter(archived_at=None)


def projects_of(user: User, role: Role = Role.ANNOTATOR) -> QuerySet[Project]:
    """Those in which the user has this role, archived or not."""
    projects = Project.objects.filter(deletion=None).order_by("name", "id")
    if user.is_superuser:
        return projects
    return projects.filter(memberships__user=user, memberships__role__gte=role)


def require_site_admin(user: User) -> None:
    if not user.is_superuser:
        raise PermissionDenied("This is for site admins only.")


def require(user: User, project_id: int, role: Role) -> None:
    if (role_of(user, project_id) or 0) < role:
        raise PermissionDenied(f"This needs the {role.label.lower()} role in the project.")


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
    visits.reach(row, project_id, if_archived=if_archived)
    return row


@functools.cache
def _finder(kind: type[Model]) -> Callable[[int], Model | None]:
    being_erased = "deletion" if kind is Project else "project__deletion"
    rows: Any = kind._default_manager.filter(**{being_erased: None})
    return prepared.first(lambda pk: rows.filter(pk=pk))


def lock(project_id: int) -> None:
    """Serialise a project's writers until the transaction ends, as SQLite does on its own."""
    if connection.features.has_select_for_update:
        _locked(project_id)


@prepared.select
def _locked(project_id: int) -> QuerySet[Project, tuple[int]]:
    return Project.objects.select_for_update(no_key=True).filter(pk=project_id).values_list("pk")
