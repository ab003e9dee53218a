"""A check as its page and the API show it, with classes by their present names. For leads only."""

from typing import Any

from ninja import Schema

from labelapp.core.classifiers.models import Check, Revision
from labelapp.core.projects.classes import class_names
from labelapp.workflows.preprocessing.findings import findings


class PresetOut(Schema):
    name: str
    changes: dict[str, Any]
    accuracy: float | None
    commonest: str | None
    commonest_share: float

    @property
    def accuracy_text(self) -> str:
        return "" if self.accuracy is None else f"{self.accuracy:.1%}"


class SampleOut(Schema):
    file_name: str
    picture: str
    confidence: float | None
    predicted: dict[str, str | None]


class CollapseOut(Schema):
    predicted: str
    share: float


class Report(Schema):
    pool: int
    job: int | None
    revision: int | None = None
    images: int = 0
    labels: int = 0
    ranked: bool = False
    presets: list[PresetOut] = []
    recommended: str | None = None
    samples: list[SampleOut] = []
    warnings: list[str] = []
    collapse: CollapseOut | None = None
    suggested_classes: list[str] | None = None


def report(check: Check, revision: Revision, *, with_samples: bool = True) -> Report:
    """A result from before `revision` is left out: it is not of the model as it now runs."""
    names, found = class_names(revision.model.project_id), findings(revision, check.pool)
    result: dict[str, Any] = {}
    if check.revision_id == revision.pk:
        result = {key: check.result[key] for key in ("images", "labels", "ranked", "recommended")}
        result["revision"] = revision.number
        result["presets"] = [
            each | {"commonest": names.get(each["commonest"])} for each in check.result["presets"]
        ]
        result["samples"] = [
            each | {"predicted": {key: names.get(x) for key, x in each["predicted"].items()}}
            for each in (check.samples if with_samples else [])
        ]
    collapse = None
    if found.collapse:
        collapse = CollapseOut(predicted=names[found.collapse[0]], share=found.collapse[1])
    return Report(
        pool=check.pool_id,
        job=check.job_id,
        warnings=found.warnings,
        collapse=collapse,
        suggested_classes=[names[each] for each in found.order] if found.order else None,
        **result,
    )
