"""What a queue ranks without or may get wrong. Annotators read these: name no prediction."""

from labelapp.core.classifiers.models import Revision
from labelapp.core.pools.models import Pool
from labelapp.core.ranking.failures import IN_NO_FIGURE, failure_notices
from labelapp.core.ranking.models import Queue
from labelapp.workflows.preprocessing.findings import findings
from prioritization.classifiers.multi_label import FIGURES_DO_NOT_APPLY
from prioritization.labels import FAILS_FOR
from prioritization.ranking.methods import METHODS

STILL_CHECKING = "The model's preprocessing is still being checked."


def queue_notices(queue: Queue) -> list[str]:
    return failure_notices(queue, queue.ranker) + desk_notices(queue)


def desk_notices(queue: Queue) -> list[str]:
    """Without file names, which may give a class away."""
    method = METHODS[queue.method]
    warnings = (each for job in (queue.job, queue.retrain_job) if job for each in job.warnings)
    # A job's list of images without a prediction may be outdated too.
    notices = [each for each in warnings if FAILS_FOR not in each and IN_NO_FIGURE not in each]
    if method.needs_labels and queue.reference_id is None:
        notices.append(
            f"{method.title} learns from labelled images, and this queue has no reference set. "
            "DeepGini stands in while the pool has too few labels of its own."
        )
    notices += _comparison_notices(queue) if queue.is_comparison else _model_notices(queue)
    return list(dict.fromkeys(notices))


def _comparison_notices(queue: Queue) -> list[str]:
    """A wrong spec of the old version misleads as much as one of the new."""
    models = (each for each in (queue.baseline, queue.model) if each)
    return [
        f"{model.title}: {warning}"
        for model in models
        if (revision := model.revision)
        for warning in _spec_warnings(revision, queue.pool)
    ]


def _model_notices(queue: Queue) -> list[str]:
    revision, notices = queue.model.revision, []
    if revision is None:
        return []
    if revision.has_too_few_layers and queue.method in ("auto", "actgraph"):
        notices.append("The model has too few layers for ActGraph, so the other signals rank.")
    if queue.ranker and queue.ranker.revision_id != revision.pk and not queue.model.is_table:
        notices.append(
            "The model's spec was corrected. Predictions and figures are those of the old spec "
            "until the pool has been scored again."
        )
    return notices + _spec_warnings(revision, queue.pool)


def _spec_warnings(revision: Revision, pool: Pool) -> list[str]:
    advice = "A lead can correct that on the model's page, and no label is lost."
    if revision.model.is_table:
        advice = "Name the classes in the table, and upload it again. No label is lost."
    found = findings(revision, pool)
    notices = [f"{each} {advice}" for each in found.warnings]
    if unused := revision.description.get("unused"):
        notices.append(f"{unused} {advice}")
    if revision.is_multi_label:
        notices.append(FIGURES_DO_NOT_APPLY)
    if found.is_checking:
        notices.append(STILL_CHECKING)
    elif found.needs_checking:
        notices.append(
            "The model's preprocessing has not been checked. A lead can run the check again on "
            "the model's page."
        )
    return notices
