"""Changes to a project's classes. Their ids never change, so no label or model does."""

from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from labelapp.base.errors import Conflict
from labelapp.base.invisible import as_seen
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.pools.models import Image
from labelapp.core.projects.access import require
from labelapp.core.projects.classes import check_class_count, clean_class_name
from labelapp.core.projects.deleted_classes import append_class
from labelapp.core.projects.models import Category, DeletedName, FormerName, Project, Role
from prioritization.errors import InputError

MAX_EXAMPLES = 6
MAX_DESCRIPTION = 2000
NAME_RESERVED_FOR = timedelta(days=14)


@transaction.atomic
def add_class(user: User, project: Project, name: str) -> Category:
    lock_project(project.pk)
    name = _take_name(project, name, None)
    check_class_count(project.categories.count() + 1)
    category = append_class(project.pk, name)
    record(user, "Added a class", name, project)
    return category


@transaction.atomic
def edit_class(
    user: User,
    category: Category,
    *,
    name: str | None = None,
    description: str | None = None,
    examples: Collection[int] | None = None,
) -> None:
    """Changes what is given. A new name needs an admin."""
    lock_project(category.project_id)
    category.refresh_from_db()
    if name is not None and name != category.name and clean_class_name(name) != category.name:
        require(user, category.project_id, Role.ADMIN)
        _rename(user, category, name)
    if description is not None:
        _describe(user, category, description.replace("\r\n", "\n").strip())
    if examples is not None:
        _set_examples(user, category, set(examples))


def labelled_as(category: Category) -> QuerySet[Image]:
    return Image.objects.filter(label__category=category).order_by("id")


def _rename(user: User, category: Category, name: str) -> None:
    former, category.name = category.name, _take_name(category.project, name, category)
    category.save(update_fields=["name"])
    category.former_names.create(name=former)
    record(user, "Renamed a class", f"{former} → {category.name}", category.project)


def _take_name(project: Project, name: str, taker: Category | None) -> str:
    name = clean_class_name(name)
    others = project.categories.exclude(pk=taker.pk if taker else 0)
    if as_seen(name) in map(as_seen, others.values_list("name", flat=True)):
        raise Conflict(f"There is a class {name!r} already. Give each its own name.")
    former = FormerName.objects.filter(category__project=project, name=name)
    held = former.filter(until__gt=timezone.now() - NAME_RESERVED_FOR).first()
    if held and held.category != taker and project.queues.filter(served__gt=0).exists():
        raise Conflict(
            f"{name!r} was lately the name of {held.category.name!r}, and an answer that is still "
            "unsent in someone's browser would go to the wrong class. Choose another name, or "
            f"wait until {held.until + NAME_RESERVED_FOR:%d %b %Y, %H:%M} UTC."
        )
    former.delete()
    _take_from_deleted_class(project, name, is_new_class=taker is None)
    return name


def _take_from_deleted_class(project: Project, name: str, *, is_new_class: bool) -> None:
    deleted = DeletedName.objects.filter(project=project)
    held = deleted.filter(Q(name=name) | Q(class_name=name)).first()
    if held is None or (is_new_class and held.class_name == name):  # It is added again.
        return
    if held.until > timezone.now() - NAME_RESERVED_FOR and project.queues.filter(served__gt=0):
        raise Conflict(
            f"{name!r} was a name of a class that was lately deleted, and an answer that is still "
            "unsent in someone's browser would go to the wrong class. Choose another name, or "
            f"wait until {held.until + NAME_RESERVED_FOR:%d %b %Y, %H:%M} UTC."
        )
    deleted.filter(class_name=held.class_name).delete()


def _describe(user: User, category: Category, description: str) -> None:
    if len(description) > MAX_DESCRIPTION:
        raise InputError(f"A description can have at most {MAX_DESCRIPTION:,} characters.")
    if description != category.description:
        category.description = description
        category.save(update_fields=["description"])
        record(user, "Described a class", category.name, category.project)


def _set_examples(user: User, category: Category, image_ids: set[int]) -> None:
    if len(image_ids) > MAX_EXAMPLES:
        raise InputError(f"Choose at most {MAX_EXAMPLES} examples, not {len(image_ids)}.")
    for pk in sorted(image_ids):
        if not labelled_as(category).filter(pk=pk).exists():
            raise InputError(f"Image {pk} is not labelled {category.name!r}, so it is no example.")
    if image_ids != set(category.examples.values_list("pk", flat=True)):
        category.examples.set(image_ids)
        record(user, "Chose a class's examples", category.name, category.project)
