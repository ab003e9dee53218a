"""What the pages and the API say of a suite and of a run."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Count, F, IntegerField, Q, QuerySet
from django.db.models.functions import Coalesce
from pydantic import BaseModel, Field

from labelapp.core.classifiers.models import version_title
from labelapp.core.labeling.models import Label
from labelapp.core.projects.classes import STORED_NO_CLASS, label_names
from labelapp.features.suites.models import Change, Evaluation, Suite, SuiteRun
from labelapp.features.suites.outcomes import outcomes_of


class SuiteSummary(BaseModel):
    id: int
    project: int
    name: str
    images: int
    pool_name: str = Field(description="Like the next two, as it was at the freeze.")
    pool_images: int
    bugs_of: str | None = Field(description="The model whose bugs it holds; null for all labels.")
    created_at: datetime


class SuiteReport(SuiteSummary):
    classes: dict[str, int] = Field(description="Images by their frozen label.")
    corrected: int = Field(description="Images that have another label by now.")
    unsettled: int = Field(description="Those whose label is now disputed, undone or unclear.")


class SuiteCounts(BaseModel):
    """On the suite, which is no random sample. Without a baseline, what needs one is null."""

    images: int
    wrong: int
    accuracy: float
    baseline_accuracy: float | None = None
    regressed: int | None = None
    fixed: int | None = None
    still_wrong: int | None = None


class SuiteClassCounts(SuiteCounts):
    class_id: int = Field(description='0 for "none of these".')
    label: str


class SuiteResult(SuiteCounts):
    rows_missing: int = Field(description="Images that a table lacks. No other figure counts them.")
    classes: list[SuiteClassCounts] = Field(description="Those with most regressions first.")
    exposed: SuiteCounts | None = Field(
        description="The images whose labels the model or its baseline may have learnt, if any."
    )
    unexposed: SuiteCounts | None = Field(description="The others, if any.")


class TestedModel(BaseModel):
    id: int | None = Field(description="Null once the model is deleted.")
    name: str
    number: int | None = Field(description="Its version number in the project.")
    revision: int | None = Field(description="The spec that was run.")
    missing_classes: list[str] = Field(description="The suite's, for which it has no output.")

    @property
    def title(self) -> str:
        return version_title(self.name, self.number)


class SuiteRunReport(BaseModel):
    id: int
    suite: int
    job: int
    model: TestedModel
    baseline: TestedModel | None
    not_trained_on_labels: bool = Field(description="As the model's uploader stated.")
    result: SuiteResult | None = Field(description="Null until the job is done.")
    created_at: datetime


def summary(suite: Suite) -> SuiteSummary:
    return SuiteSummary(
        id=suite.pk,
        project=suite.project_id,
        name=suite.name,
        images=suite.size,
        pool_name=suite.pool_name,
        pool_images=suite.pool_size,
        bugs_of=suite.bugs_of or None,
        created_at=suite.created_at,
    )


def suite_report(suite: Suite) -> SuiteReport:
    entries = suite.entries.annotate(
        frozen=Coalesce("category", STORED_NO_CLASS, output_field=IntegerField()),
        now=Coalesce("image__label__category", STORED_NO_CLASS, output_field=IntegerField()),
    )
    is_settled = Q(image__label__state__in=Label.SETTLED)
    drift = entries.aggregate(
        corrected=Count("id", filter=is_settled & ~Q(frozen=F("now"))),
        unsettled=Count("id", filter=~is_settled),
    )
    names = label_names(suite.project_id, STORED_NO_CLASS)
    by_label = (
        entries.values_list("frozen").annotate(count=Count("id")).order_by("-count", "frozen")
    )
    classes = {names[label]: count for label, count in by_label}
    return SuiteReport(**dict(summary(suite)), classes=classes, **drift)


def runs_of(suite: Suite) -> QuerySet[SuiteRun]:
    """The newest first."""
    return suite.runs.select_related("job", "evaluation", "baseline_evaluation").order_by("-id")


def run_report(run: SuiteRun, names: dict[int, str]) -> SuiteRunReport:
    """`names` are the project's `label_names`."""

    def tested(
        pk: int | None, name: str, number: int | None, evaluation: Evaluation | None
    ) -> TestedModel:
        missing = [names[each] for each in evaluation.missing_class_ids] if evaluation else []
        revision = evaluation.revision_number if evaluation else None
        return TestedModel(
            id=pk, name=name, number=number, revision=revision, missing_classes=missing
        )

    baseline = tested(
        run.baseline_id, run.baseline_name, run.baseline_number, run.baseline_evaluation
    )
    return SuiteRunReport(
        id=run.pk,
        suite=run.suite_id,
        job=run.job_id,
        model=tested(run.model_id, run.model_name, run.model_number, run.evaluation),
        baseline=baseline if run.baseline_name else None,
        not_trained_on_labels=run.not_trained_on_labels,
        result=_result(run, names) if run.counts else None,
        created_at=run.created_at,
    )


def _result(run: SuiteRun, names: dict[int, str]) -> SuiteResult:
    rows: list[list[int]] = run.counts or []
    has_baseline = bool(run.baseline_name)
    classes = [
        SuiteClassCounts(class_id=label, label=names[label], **dict(_counts(row, has_baseline)))
        for label, *row in rows
    ]
    classes.sort(key=lambda each: (-(each.regressed or 0), -each.wrong))
    totals = [sum(column) for column in zip(*rows, strict=True)][1:]
    exposed = run.exposed_counts or outcomes_of(run).exposed_counts()
    unexposed = [total - part for total, part in zip(totals, exposed, strict=True)]
    return SuiteResult(
        rows_missing=run.suite.size - sum(totals),
        classes=classes,
        exposed=_counts(exposed, has_baseline) if any(exposed) else None,
        unexposed=_counts(unexposed, has_baseline) if any(unexposed) else None,
        **dict(_counts(totals, has_baseline)),
    )


def _counts(row: Sequence[int], has_baseline: bool) -> SuiteCounts:
    of, images = dict(zip(Change, row, strict=True)), sum(row)
    wrong = of[Change.REGRESSED] + of[Change.STILL_WRONG]
    counts = SuiteCounts(images=images, wrong=wrong, accuracy=(images - wrong) / images)
    if has_baseline:
        counts.baseline_accuracy = (of[Change.REGRESSED] + of[Change.STILL_RIGHT]) / images
        counts.regressed, counts.fixed = of[Change.REGRESSED], of[Change.FIXED]
        counts.still_wrong = of[Change.STILL_WRONG]
    return counts
