"""Who may see and do what. Outsiders get "not found", so that they learn nothing of a project."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet

from labelapp.core.accounts.models import User
from labelapp.core.projects.models import Membership, Project, Role


def project_of(row: Any) -> Project:
    """Of a project, or of a row that belongs to one."""
    return row if isinstance(row, Project) else row.project


def role_of(user: User, project_id: int) -> Role | None:
    if user.is_superuser:
        return Role.ADMIN
    memberships = Membership.objects.filter(user=user, project=project_id)
    role = memberships.values_list("role", flat=True).first()
    return Role(role) if role else None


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
        raise PermissionDenied(
            f"This needs the {role.label.lower()} role in the project. Its admins can give it."
        )
