"""A project that has no classes takes them from its first model that names its outputs.

For one that names none, the guided start makes stand-ins, which a lead names from their images.
"""

from collections.abc import Sequence

from django.db import transaction

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.labeling.unused_classes import why_kept
from labelapp.core.projects.classes import add_first_classes, class_names, clean_class_names
from labelapp.core.projects.models import Category, Project
from prioritization.classifiers.spec import Spec, are_placeholders
from prioritization.errors import InputError


@transaction.atomic
def take_classes(model: ModelVersion, spec: Spec) -> None:
    """In the order of the outputs. `spec` is the loaded model's."""
    if spec.classes is None or are_placeholders(spec.classes):
        return
    lock_project(model.project_id)
    if model.project.categories.exists():
        return
    try:
        add_first_classes(model.project, spec.classes)
    except InputError as error:
        raise InputError(
            f'The project cannot take the model\'s classes. {error} Give a spec whose "classes" '
            "names each output."
        ) from error
    record(model.created_by, "Took the classes from a model", model.name, model.project)


def add_stand_ins(project: Project, count: int) -> None:
    """Unless the project has classes."""
    lock_project(project.pk)
    if not project.categories.exists():
        add_first_classes(project, _stand_ins(count))


def _stand_ins(count: int) -> list[str]:
    return [f"output {index}" for index in range(count)]


def has_stand_ins(project: Project) -> bool:
    """Once there is a queue, answers may use their names, and they are classes like any other."""
    names = list(class_names(project.pk).values())
    return bool(names) and names == _stand_ins(len(names)) and not project.queues.exists()


def name_stand_ins(user: User, project: Project, names: Sequence[str]) -> None:
    """In the order of the outputs. An empty name leaves its stand-in. Lock the project."""
    if not has_stand_ins(project):
        raise Conflict("The classes have been named meanwhile. Look over them again.")
    classes = list(project.categories.all())
    if len(names) != len(classes):
        raise InputError(f"Give {len(classes):,} names, one for each output, not {len(names):,}.")
    chosen = [name.strip() or each.name for name, each in zip(names, classes, strict=True)]
    stand_ins = set(_stand_ins(len(classes)))
    for each, name in zip(classes, clean_class_names(chosen), strict=True):
        if name != each.name and name in stand_ins:
            raise InputError(f"{name!r} stands for another output. Choose another name.")
        each.name = name
    Category.objects.bulk_update(classes, ["name"], batch_size=500)
    record(user, "Named the classes", project.name, project)


def drop_unused_stand_ins(project: Project) -> None:
    """Those of a deleted model would keep the next from giving its own. Lock the project."""
    if has_stand_ins(project) and not any(map(why_kept, project.categories.all())):
        project.categories.all().delete()
