"""Reads a model's revision in force, and the next model's number."""

from typing import Any

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.classifiers.models import ModelVersion, Revision
from labelapp.core.projects.classes import class_names


def next_number(project_id: int) -> int:
    """For a new model. It takes the project's lock, so store the model in the same transaction."""
    lock_project(project_id)
    numbers = ModelVersion.objects.filter(project_id=project_id).values_list("number", flat=True)
    return max(numbers, default=0) + 1


def loaded_revision(model: ModelVersion) -> Revision:
    if (revision := model.revision) is None:
        raise Conflict(f"{model.title} has not loaded.")
    return revision


def with_present_classes(revision: Revision, spec: dict[str, Any]) -> dict[str, Any]:
    """The project may have renamed classes, or gained some, since the model was loaded."""
    names = class_names(revision.model.project_id)
    return spec | {"classes": [names[each] for each in revision.class_ids]}
