from collections.abc import Sequence

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from labelapp.base.errors import clean_name
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.projects.classes import add_first_classes
from labelapp.core.projects.models import Membership, Project, Role


@transaction.atomic
def create_project(user: User, name: str, classes: Sequence[str] = ()) -> Project:
    """With no `classes`, it takes them from its first model that names its own."""
    if not user.is_superuser:
        raise PermissionDenied("Only a site admin can create a project.")
    project = Project.objects.create(name=clean_name(name, "A project's name"))
    if classes:
        add_first_classes(project, classes)
    Membership.objects.create(project=project, user=user, role=Role.ADMIN)
    record(user, "Created the project", project.name, project)
    return project


@transaction.atomic
def set_archived(user: User, project: Project, is_archived: bool) -> None:
    lock_project(project.pk)
    project.archived_at = (project.archived_at or timezone.now()) if is_archived else None
    project.save(update_fields=["archived_at"])
    action = "Archived the project" if is_archived else "Restored the project"
    record(user, action, project.name, project)
