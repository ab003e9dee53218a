"""An answer that was still unsent when its class was deleted brings the class back."""

from collections.abc import Collection

from django.db.models import F

from labelapp.core.projects.models import Category, DeletedName, FormerName


def remove_class(category: Category) -> None:
    """The caller has locked the project, and knows that nothing names the class."""
    project_id = category.project_id
    DeletedName.objects.bulk_create(
        DeletedName(project_id=project_id, name=name, class_name=category.name)
        for name in (category.name, *category.former_names.values_list("name", flat=True))
    )
    category.delete()
    later = Category.objects.filter(project_id=project_id, position__gt=category.position)
    later.update(position=F("position") - 1)


def append_class(project_id: int, name: str) -> Category:
    """The caller has locked the project. A deleted class's name comes back with its former ones."""
    position = Category.objects.filter(project_id=project_id).count()
    category = Category.objects.create(project_id=project_id, name=name, position=position)
    deleted = DeletedName.objects.filter(project_id=project_id, class_name=name)
    FormerName.objects.bulk_create(
        FormerName(category=category, name=each.name) for each in deleted.exclude(name=name)
    )
    deleted.delete()
    return category


def deleted_classes_named(project_id: int, names: Collection[str | None]) -> dict[str, str]:
    """For those of the names that a deleted class had, its last name."""
    deleted = DeletedName.objects.filter(project_id=project_id).values_list("name", "class_name")
    return {name: last for name, last in deleted if name in names}
