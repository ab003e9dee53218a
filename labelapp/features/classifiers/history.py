"""A model's revisions, each with what it changed."""

import json
from dataclasses import dataclass
from typing import Any

from labelapp.core.classifiers.models import ModelVersion, Revision
from labelapp.core.projects.classes import class_names


@dataclass(frozen=True)
class Entry:
    revision: Revision
    differences: list[str]  # from the revision before
    to_restore: dict[str, Any]  # the changes that would bring it back


def history(model: ModelVersion) -> list[Entry]:
    """The newest first."""
    revisions = list(model.revisions.select_related("created_by").order_by("number"))
    names = class_names(model.project_id)
    return [
        Entry(each, _differences(before, each), _to_restore(each, revisions[-1], names))
        for before, each in zip(revisions[:1] + revisions, revisions, strict=False)
    ][::-1]


def _differences(before: Revision, after: Revision) -> list[str]:
    def shown(revision: Revision, key: str) -> str:
        value = revision.spec.get(key)
        return "automatic" if value is None else json.dumps(value, ensure_ascii=False)

    keys = [key for key in before.spec | after.spec if key != "classes"]
    pairs = [(key, shown(before, key), shown(after, key)) for key in keys]
    differences = [f"{key}: {old} → {new}" for key, old, new in pairs if old != new]
    if before.class_ids != after.class_ids:
        differences.append("the classes of the outputs")
    return differences


def _to_restore(old: Revision, current: Revision, names: dict[int, str]) -> dict[str, Any]:
    keys = (old.stated.keys() | current.stated.keys()) - {"classes"}
    changes = {key: old.stated.get(key) for key in sorted(keys)}
    if old.class_ids != current.class_ids:
        changes["classes"] = [names.get(each) for each in old.class_ids]
    return changes
