"""Stops the jobs and steps that need a row which is being deleted."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models import Model

from labelapp.core.cases.models import Graph, Heatmap
from labelapp.core.classifiers.models import ModelVersion, Revision
from labelapp.core.jobs import control, services
from labelapp.core.jobs.models import Job
from labelapp.core.pools.models import Offer, Pool, Segment
from labelapp.core.projects.models import Project
from labelapp.core.ranking.models import Queue
from labelapp.features.stress.models import Recipe
from labelapp.features.suites.models import Evaluation, SuiteRun
from labelapp.workflows.deleting.cascade import Cascade

# The arguments of jobs and steps that hold the id of a row which they cannot do without.
NEEDED_ROWS: dict[str, type[Model]] = {
    "evaluation_id": Evaluation,
    "graph_id": Graph,
    "heatmap_id": Heatmap,
    "import_id": Job,
    "model_id": ModelVersion,
    "offer_id": Offer,
    "pool_id": Pool,
    "queue_id": Queue,
    "recipe_id": Recipe,
    "revision_id": Revision,
    "segment_id": Segment,
    "suiterun_id": SuiteRun,
}


def cancel_jobs(project: Project, cascade: Cascade, cause: str) -> list[str]:
    """Returns the uploads that the cancelled jobs would have read."""
    affected_ids = functools.cache(cascade.affected_ids)

    def is_affected(arguments: Mapping[str, Any]) -> bool:
        given = NEEDED_ROWS.keys() & arguments.keys()
        return any(arguments[name] in affected_ids(NEEDED_ROWS[name]) for name in given)

    own, uploads, cause = cascade.own_jobs(), [], f"Cancelled: {cause}"
    for job in project.jobs.exclude(state=Job.State.DONE).order_by("id"):
        needing = [step for step in job.steps.all() if is_affected(step.arguments)]
        is_about_it = job.pk in own or is_affected(job.arguments | job.first_arguments)
        if job.is_active and (job.pk in own or (is_about_it and "upload" in job.arguments)):
            # Its cleanup would look for rows that are gone, and there is only the upload to drop.
            uploads += uploads_of([job])
            services.stop(job.pk, cause, Job.State.CANCELLED)
        elif job.is_active and (is_about_it or not all(step.if_it_fails for step in needing)):
            control.cancel(job.pk, cause)
        else:
            for step in {step.if_it_fails: step for step in needing}.values():
                services.do_without(step, "It was deleted.")
        if is_about_it:
            Job.objects.filter(pk=job.pk).update(unfinished_steps=[])
    return uploads


def uploads_of(active: Iterable[Job]) -> list[str]:
    return [job.arguments["upload"] for job in active if job.arguments.get("upload")]
