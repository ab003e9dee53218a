import contextlib
import unicodedata
from collections import Counter
from collections.abc import Sequence

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from labelapp import prepared
from labelapp.accounts.models import User
from labelapp.activity.log import record
from labelapp.errors import Conflict, clean_name
from labelapp.labeling.models import Lease
from labelapp.projects.access import lock
from labelapp.projects.models import Category, FormerName, Membership, Project, Role
from prioritization.classnames import NONE_OF_THESE, match_class
from prioritization.errors import InputError


@transaction.atomic
def create_project(user: User, name: str, classes: Sequence[str]) -> Project:
    if not user.is_superuser:
        raise PermissionDenied("Only a site admin can create a project.")
    names = [clean_class_name(each) for each in classes]
    if len(names) < 2:
        raise InputError("A project needs at least two classes.")
    if repeated := [each for each, count in Counter(names).items() if count > 1]:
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
    project.archived_at = (project.archived_at or timezone.now()) if is_archived else None
    project.save(update_fields=["archived_at"])
    action = "Archived the project" if is_archived else "Restored the project"
    record(user, action, project.name, project)


def clean_class_name(name: str) -> str:
    name = unicodedata.normalize("NFC", clean_name(name, "A class name"))
    if " ".join(name.split()).casefold() == NONE_OF_THESE:
        raise InputError(f"{NONE_OF_THESE!r} is an answer of its own and cannot name a class.")
    return name


def class_names(project_id: int) -> dict[int, str]:
    """Names by class id, in the project's order."""
    return dict(_classes(project_id))


@prepared.select
def _classes(project_id: int) -> QuerySet[Category, tuple[int, str]]:
    return Category.objects.filter(project_id=project_id).values_list("id", "name")


def class_ids(project_id: int, names: Sequence[str]) -> list[int]:
    """A class also answers to its former names, where no other class could be meant."""
    current = {name: pk for pk, name in class_names(project_id).items()}
    known = current
    if any(name not in current for name in names):
        former = FormerName.objects.filter(category__project_id=project_id)
        known = dict(former.values_list("name", "category")) | current
    return [known[name] if name in known else _loosely(name, current, known) for name in names]


def _loosely(name: str, current: dict[str, int], known: dict[str, int]) -> int:
    try:
        return list(current.values())[match_class(name, list(current))]
    except InputError:
        with contextlib.suppress(InputError):
            return list(known.values())[match_class(name, list(known))]
        raise


@transaction.atomic
def set_role(project: Project, user: User, role: Role | None, *, by: User | None = None) -> None:
    """None removes the member. Their answers stay."""
    lock(project.pk)
    admins = project.memberships.filter(role=Role.ADMIN)
    if role != Role.ADMIN and admins.filter(user=user).exists():
        if not admins.filter(user__is_active=True).exclude(user=user).exists():
            raise Conflict("A project needs an admin. Make someone else one first.")
        project.invitations.filter(created_by=user).delete()  # or they could let themselves back in
    if role is None:
        project.memberships.filter(user=user).delete()
        Lease.objects.filter(user=user, image__project=project).delete()
        record(by, "Removed a member", user.username, project)
    else:
        Membership.objects.update_or_create(project=project, user=user, defaults={"role": role})
        record(by, "Set a role", f"{user.username}: {role.label.lower()}", project)
