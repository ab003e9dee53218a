"""A project that has no classes takes them from its first model that names its outputs."""

from django.db import transaction

from labelapp.base.locks import lock_project
from labelapp.core.activity.log import record
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.projects.classes import add_first_classes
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
