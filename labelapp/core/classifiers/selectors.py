"""Reads the revision in force."""

from typing import Any

from labelapp.base.errors import Conflict
from labelapp.core.classifiers.models import ModelVersion, Revision
from labelapp.core.projects.classes import class_names


def loaded_revision(model: ModelVersion) -> Revision:
    if (revision := model.revision) is None:
        raise Conflict(f"{model.name} has not loaded.")
    return revision


def with_present_classes(revision: Revision, spec: dict[str, Any]) -> dict[str, Any]:
    """The project may have renamed classes, or gained some, since the model was loaded."""
    names = class_names(revision.model.project_id)
    return spec | {"classes": [names[each] for each in revision.class_ids]}
