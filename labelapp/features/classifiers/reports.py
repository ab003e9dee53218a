"""A check as its page and the API show it, with classes by their present names. For leads only."""

from typing import Any

from ninja import Schema

from labelapp.core.classifiers.models import Check, Revision
from labelapp.core.projects.classes import class_names
from labelapp.features.classifiers.deciding import waiting_requests
from labelapp.workflows.preprocessing.findings import findings
from labelapp.workflows.preprocessing.outcome import Outcome
from prioritization.classifiers import wording
from prioritization.classifiers.verdicts import State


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
    may_be_true: bool  # The check saw no fault, so the pool may really be of that class.


class Report(Schema):
    pool: int
    job: int | None
    revision: int | None = None
    state: State = State.NOT_CHECKED
    summary: str = "Not checked yet."
    evidence_used: list[str] = []
    evidence_not_used: list[str] = []
    likeliest: str | None = None
    rivals: list[str] = []
    labels_wanted: int = 0
    to_label: list[str] = []
    labels_waiting: int = 0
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
        result = {key: check.result[key] for key in ("images", "labels", "ranked")}
        result["revision"] = revision.number
        result["presets"] = [
            each | {"commonest": names.get(each["commonest"])} for each in check.result["presets"]
        ]
        result["samples"] = [
            each | {"predicted": {key: names.get(x) for key, x in each["predicted"].items()}}
            for each in (check.samples if with_samples else [])
        ]
    if found.outcome:
        result |= _verdict(check, found.outcome)
        if found.order and found.outcome.verdict.state != State.WRONG:
            result |= {"state": State.WRONG, "summary": wording.WRONG_ORDER, "labels_wanted": 0}
        wanted = found.outcome.to_label if with_samples else []
        files = dict(check.pool.entries.filter(index__in=wanted).values_list("index", "file_name"))
        result["to_label"] = [files[index] for index in wanted]
    elif not (check.job and check.job.is_active):
        result["summary"] = "Not checked. Run the check again to get a verdict on this spec."
    collapse = None
    if found.collapse:
        class_id, share = found.collapse
        may_be_true = bool(found.outcome and found.outcome.verdict.pool_may_be_one_class)
        collapse = CollapseOut(predicted=names[class_id], share=share, may_be_true=may_be_true)
    return Report(
        pool=check.pool_id,
        job=check.job_id,
        warnings=found.warnings,
        collapse=collapse,
        suggested_classes=[names[each] for each in found.order] if found.order else None,
        **result,
    )


def _verdict(check: Check, outcome: Outcome) -> dict[str, Any]:
    evidence, verdict = outcome.evidence, outcome.verdict
    used, unused = wording.sources(evidence, verdict, check.result["no_encoder"])
    return {
        "state": verdict.state,
        "summary": wording.summary(evidence, verdict),
        "evidence_used": used,
        "evidence_not_used": unused,
        "likeliest": verdict.leader if verdict.state == State.WRONG else None,
        "rivals": verdict.rivals,
        "recommended": verdict.recommended,
        "labels_wanted": len(outcome.to_label),
        "labels_waiting": waiting_requests(check).count() if check.asked else 0,
    }
