from collections import Counter
from collections.abc import Sequence

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from labelapp.base.errors import clean_name
from labelapp.base.invisible import as_seen
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.projects.classes import check_class_count, clean_class_name
from labelapp.core.projects.models import Category, Membership, Project, Role
from prioritization.errors import InputError


@transaction.atomic
def create_project(user: User, name: str, classes: Sequence[str]) -> Project:
    if not user.is_superuser:
        raise PermissionDenied("Only a site admin can create a project.")
    check_class_count(len(classes))
    names = [clean_class_name(each) for each in classes]
    if len(names) < 2:
        raise InputError("A project needs at least two classes.")
    if repeated := [each for each, count in Counter(map(as_seen, names)).items() if count > 1]:
        raise InputError(f"The class {repeated[0]!r} is listed twice. Give each its own name.")
    project = Project.objects.create(name=clean_name(name, "A project's name"))
    Category.objects.bulk_create(
        Category(project=project, name=each, position=position)
        for position, each in enumerate(names)
    )
    Membership.objects.create(project=project, user=user, role=Role.ADMIN)
    record(user, "Created the project", project.name, project)
    return project


@transaction.atomic
def rename_project(user: User, project: Project, name: str) -> None:
    former, project.name = project.name, clean_name(name, "A project's name")
    project.save(update_fields=["name"])
    record(user, "Renamed the project", f"{former} → {project.name}", project)


@transaction.atomic
def set_archived(user: User, project: Project, is_archived: bool) -> None:
    lock_project(project.pk)
    project.archived_at = (project.archived_at or timezone.now()) if is_archived else None
    project.save(update_fields=["archived_at"])
    action = "Archived the project" if is_archived else "Restored the project"
    record(user, action, project.name, project)
