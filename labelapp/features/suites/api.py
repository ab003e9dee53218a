from ninja import Query, Router, Schema
from pydantic import ConfigDict

from labelapp.base.errors import Conflict
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.pools.models import Pool
from labelapp.core.projects.classes import STORED_NO_CLASS, label_names
from labelapp.core.projects.models import Project, Role
from labelapp.features.suites import reports
from labelapp.features.suites.freezing import freeze
from labelapp.features.suites.models import Change, Suite, SuiteRun
from labelapp.features.suites.outcomes import Outcome, outcomes_of
from labelapp.features.suites.running import start_run
from labelapp.web.access import fetch
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import MAX_OFFSET, Created, WholeNumber

router = Router(tags=["Suites"])


class NewSuite(Schema):
    model_config = ConfigDict(extra="forbid")

    name: str
    pool: WholeNumber
    bugs_of: WholeNumber | None = None


class NewSuiteRun(Schema):
    model_config = ConfigDict(extra="forbid")

    model: WholeNumber
    baseline: WholeNumber | None = None


class SuiteImagesOut(Schema):
    items: list[Outcome]
    count: int


def _model(request: SignedInRequest, pk: int | None) -> ModelVersion | None:
    return None if pk is None else fetch(request.user, ModelVersion, pk)


@router.post("/suites", response=reports.SuiteReport)
def add_suite(request: SignedInRequest, body: NewSuite) -> reports.SuiteReport:
    """Leads only. Freeze a pool's settled labels under a name that is new in the project.

    With `bugs_of`, a model that has a queue on the pool, only the labels that differ from its
    predictions. While images or labels are being imported into the pool, the answer is 409.
    """
    pool = fetch(request.user, Pool, body.pool, Role.LEAD)
    suite = freeze(request.user, pool, body.name, bugs_of=_model(request, body.bugs_of))
    return reports.suite_report(suite)


@router.get("/projects/{int:project_id}/suites", response=list[reports.SuiteSummary])
def list_suites(request: SignedInRequest, project_id: int) -> list[reports.SuiteSummary]:
    """Leads only. The newest first."""
    project = fetch(request.user, Project, project_id, Role.LEAD)
    return [reports.summary(suite) for suite in project.suites.order_by("-id")]


@router.get("/suites/{int:suite_id}", response=reports.SuiteReport)
def get_suite(request: SignedInRequest, suite_id: int) -> reports.SuiteReport:
    """Leads only. Runs use the frozen labels, even those that are `corrected` or `unsettled`."""
    return reports.suite_report(fetch(request.user, Suite, suite_id, Role.LEAD))


@router.post("/suites/{int:suite_id}/runs", response=Created, auth=needs(Suite, Role.LEAD))
def add_suite_run(request: SignedInRequest, suite_id: int, body: NewSuiteRun) -> Created:
    """Leads only. Run a `model` on the suite's images, against a `baseline` or else its parent.

    With neither, the run gives the model's accuracy alone. It waits for models that are loading.
    """
    suite = fetch(request.user, Suite, suite_id, Role.LEAD)
    model = fetch(request.user, ModelVersion, body.model)
    run = start_run(request.user, suite, model, _model(request, body.baseline))
    return Created(id=run.pk, job=run.job_id)


@router.get("/suites/{int:suite_id}/runs", response=list[reports.SuiteRunReport])
def list_suite_runs(
    request: SignedInRequest,
    suite_id: int,
    offset: int = Query(0, ge=0, le=MAX_OFFSET),
    limit: int = Query(20, ge=1, le=100),
) -> list[reports.SuiteRunReport]:
    """Leads only. The newest first."""
    suite = fetch(request.user, Suite, suite_id, Role.LEAD)
    names, runs = label_names(suite.project_id, STORED_NO_CLASS), reports.runs_of(suite)
    return [reports.run_report(run, names) for run in runs[offset : offset + limit]]


@router.get("/suite-runs/{int:run_id}", response=reports.SuiteRunReport)
def get_suite_run(request: SignedInRequest, run_id: int) -> reports.SuiteRunReport:
    """Leads only. Accuracies run from 0 to 1. They are the suite's, and estimate no pool's."""
    run = fetch(request.user, SuiteRun, run_id, Role.LEAD)
    return reports.run_report(run, label_names(run.project_id, STORED_NO_CLASS))


@router.get("/suite-runs/{int:run_id}/images", response=SuiteImagesOut)
def list_suite_run_images(
    request: SignedInRequest,
    run_id: int,
    change: Change = Change.REGRESSED,
    class_id: int | None = Query(None, ge=0),
    exposed: bool | None = None,
    offset: int = Query(0, ge=0, le=MAX_OFFSET),
    limit: int = Query(100, ge=1, le=500),
) -> dict[str, object]:
    """Leads only. The images behind one of a result's counts, in the suite's order.

    Without a baseline, the model's mistakes are all `still_wrong`. `label` is the frozen one, and
    `label_now` the image's today: null if it has no settled label any more.
    """
    run = fetch(request.user, SuiteRun, run_id, Role.LEAD)
    if run.counts is None:
        raise Conflict(f'"{run.job.title}" has no result. {run.job.error or "It has not ended."}')
    outcomes = outcomes_of(run)
    indices = outcomes.indices(change, class_id, exposed)
    return {"items": outcomes.describe(indices[offset : offset + limit]), "count": len(indices)}
