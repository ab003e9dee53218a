"""Starts a run, and splits it into chunks once its models have loaded."""

from collections.abc import Iterator

from django.db import transaction

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.classifiers.exposure import either_may_know_until
from labelapp.core.classifiers.models import ModelVersion, Revision
from labelapp.core.classifiers.selectors import loaded_revision
from labelapp.core.classifiers.tables.matching import match_rows
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import add_steps, refuse_failed_inputs, start_job
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.sides import lack_sides
from labelapp.features.suites.models import Evaluation, Suite, SuiteRun
from labelapp.features.suites.outcomes import outcomes_of
from prioritization.errors import InputError


@transaction.atomic
def start_run(
    user: User, suite: Suite, model: ModelVersion, baseline: ModelVersion | None = None
) -> SuiteRun:
    """The baseline is the model's parent unless given. It waits for models that are loading."""
    lock_project(suite.project_id)
    baseline = baseline or model.parent
    models = [model, baseline] if baseline else [model]
    if any(each.project_id != suite.project_id for each in models):
        raise InputError("The models and the suite must belong to one project.")
    if baseline == model:
        raise InputError(f"{model.title} cannot be its own baseline. Choose another version.")
    refuse_failed_inputs([each.job for each in models])
    run = SuiteRun(
        project_id=suite.project_id,
        suite=suite,
        model=model,
        model_name=model.name,
        model_number=model.number,
        baseline=baseline,
        baseline_name=baseline.name if baseline else "",
        baseline_number=baseline.number if baseline else None,
        may_know_until=either_may_know_until(*models),
        not_trained_on_labels=model.not_trained_on_labels,
        created_by=user,
    )
    run.job = start_job(
        suite.project_id,
        f"Run {run.name}",
        [
            Step(task=Task.PLAN_SUITE_RUN),
            Step(task=Task.COUNT_SUITE_CHANGES, phase=2),
        ],
        waits_for=[job for each in models for job in (each.job, each.revising_job) if job],
    )
    run.save()
    # Deleting either model changes this row, and so cancels the job that names it.
    run.job.arguments = {"suiterun_id": run.pk}
    run.job.save(update_fields=["arguments"])
    record(user, "Ran a suite", run.name, suite.project)
    return run


def plan_run(work: Work, *, suiterun_id: int) -> None:
    run, revisions = SuiteRun.objects.get(pk=suiterun_id), {}
    for model in filter(None, (run.model, run.baseline)):
        refuse_failed_inputs([model.job])
        revisions[model.pk] = loaded_revision(model)
        match_rows(work, revisions[model.pk], run.suite.entries.all(), run.suite.name)
    with work.atomic():
        run = SuiteRun.objects.get(pk=suiterun_id)
        if run.evaluation_id:  # This step is running again.
            return
        run.evaluation = _evaluation(run.suite, revisions.get(run.model_id or 0))
        if run.baseline_name:
            run.baseline_evaluation = _evaluation(run.suite, revisions.get(run.baseline_id or 0))
        run.save(update_fields=["evaluation", "baseline_evaluation"])
        evaluations = filter(None, (run.evaluation, run.baseline_evaluation))
        steps = [step for each in evaluations for step in _missing_chunks(each)]
        for turn, step in enumerate(steps):
            step.turn = turn
        add_steps(work.job, steps)


def count_changes(work: Work, *, suiterun_id: int) -> None:
    run = SuiteRun.objects.get(pk=suiterun_id)
    outcomes = outcomes_of(run)
    run.counts = outcomes.counts()
    if not run.counts:
        raise InputError("No image of the suite has a prediction of both models. Add rows.")
    if not lack_sides(run.project_id, run.suite.entries.all()):  # or more may turn out exposed
        run.exposed_counts = outcomes.exposed_counts()
    with work.atomic():
        run.save(update_fields=["counts", "exposed_counts"])
        if warning := outcomes.missing_rows_warning():
            job = Job.objects.get(pk=work.job.pk)
            job.warnings = list(dict.fromkeys([*job.warnings, warning]))
            job.save(update_fields=["warnings"])


def _evaluation(suite: Suite, revision: Revision | None) -> Evaluation:
    if revision is None:
        raise Conflict("One of its models has been deleted.")
    labels = suite.entries.exclude(category=None).values_list("category", flat=True).distinct()
    missing = sorted(set(labels) - set(revision.class_ids))
    defaults = {"revision_number": revision.number, "missing_class_ids": missing}
    return suite.evaluations.get_or_create(revision=revision, defaults=defaults)[0]


def _missing_chunks(evaluation: Evaluation) -> Iterator[Step]:
    suite, stored = evaluation.suite, set(evaluation.chunks.values_list("start", flat=True))
    for start in range(0, suite.size, suite.chunk_size):
        if start not in stored:
            yield Step(
                task=Task.PREDICT_SUITE_CHUNK,
                arguments={"evaluation_id": evaluation.pk, "start": start},
                phase=1,
                weight=min(suite.chunk_size, suite.size - start),
            )
