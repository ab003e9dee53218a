from typing import Any, Literal

from django.http import Http404, HttpResponse
from ninja import Field, Router, Schema
from pydantic import ConfigDict

from labelapp.base import files
from labelapp.base.errors import Conflict
from labelapp.core.classifiers.exposure import record_export
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.jobs import control
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Role
from labelapp.features.robustness import counterexamples, exporting, sending, services
from labelapp.features.robustness.choosing import DEFAULT_IMAGES, Choice
from labelapp.features.robustness.figures import Figures, figures_of
from labelapp.features.robustness.models import Attempt, RobustnessCheck
from labelapp.features.robustness.schemas import (
    ImageVerdictsOut,
    RobustnessCheckOut,
    RobustnessResultsOut,
)
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest, refuse_unknown_parameters
from labelapp.web.schemas import Created, LongList, Number, ShortList, Started, WholeNumber

router = Router(tags=["Robustness"])

CHECK = "/robustness-checks/{int:check_id}"


class NewRobustnessCheck(Schema):
    model_config = ConfigDict(extra="forbid")

    pool: WholeNumber
    mode: RobustnessCheck.Mode = RobustnessCheck.Mode.FIXED
    epsilons: ShortList[Number] = Field([], description="In pixel levels, for the mode `fixed`.")
    seconds: Number = Field(services.DEFAULT_SECONDS, description="For each image.")
    count: WholeNumber = Field(DEFAULT_IMAGES, description="Labelled images to draw, at most.")
    seed: WholeNumber = Field(0, gt=-(2**64), lt=2**64)
    classes: LongList[str] = Field([], description="Draw from these classes only.")
    per_class: bool = Field(False, description="Draw `count` images from each class.")
    file_names: LongList[str] = Field([], description="These images, in place of a sample.")


class Destination(Schema):
    model_config = ConfigDict(extra="forbid")

    pool: WholeNumber | None = Field(None, description="A new pool if left out.")


class CounterexamplesSent(Schema):
    sent: int
    pool: int | None
    job: int | None


def _check(request: SignedInRequest, pk: int, *, if_archived: bool = False) -> RobustnessCheck:
    return fetch(request.user, RobustnessCheck, pk, Role.LEAD, if_archived=if_archived)


def _figures(check: RobustnessCheck) -> Figures:
    if (figures := figures_of(check)) is None:
        raise Conflict("The model's spec has changed since this check. Run it again.")
    return figures


@router.post(
    "/models/{int:model_id}/robustness-checks",
    response=Created,
    auth=needs(ModelVersion, Role.LEAD),
)
def add_robustness_check(
    request: SignedInRequest, model_id: int, body: NewRobustnessCheck
) -> Created:
    """Leads only. Prove or break the model's answers on labelled images of `pool`.

    ε is the most that each pixel may change, in levels of 0 to 255, after the spec's resize and
    crop. `fixed` tries the given `epsilons`; `search` looks for an ε that needs branching; `radius`
    narrows each image's radius between a proof and a counterexample.
    """
    sample = body.model_dump(include={"count", "seed", "classes", "per_class", "file_names"})
    check = services.start_check(
        request.user,
        fetch(request.user, ModelVersion, model_id, Role.LEAD),
        fetch(request.user, Pool, body.pool),
        Choice(**sample),
        **body.model_dump(include={"mode", "epsilons", "seconds"}),
    )
    return Created(id=check.pk, job=check.job_id)


@router.get("/models/{int:model_id}/robustness-checks", response=list[RobustnessCheckOut])
def list_robustness_checks(request: SignedInRequest, model_id: int) -> list[RobustnessCheck]:
    """Leads only. The newest first."""
    return services.checks_of(fetch(request.user, ModelVersion, model_id, Role.LEAD))


@router.post("/models/{int:model_id}/reverify", response=list[Created])
def reverify_model(request: SignedInRequest, model_id: int) -> list[Created]:
    """Leads only. Repeat the parent's checks on this version, starting from their templates.

    It passes over those that are running, outdated or repeated already, so the list may be empty.
    """
    model = fetch(request.user, ModelVersion, model_id, Role.LEAD)
    return [Created(id=each.pk, job=each.job_id) for each in services.reverify(request.user, model)]


@router.get(CHECK, response=RobustnessResultsOut)
def get_robustness_check(request: SignedInRequest, check_id: int) -> RobustnessCheck:
    """Leads only. The figures so far, under today's labels. They are null if it is `outdated`."""
    return _check(request, check_id)


@router.delete(CHECK, response={204: None})
def delete_robustness_check(request: SignedInRequest, check_id: int) -> None:
    """Leads only. With its templates and counterexamples. Pools that were sent some keep them."""
    services.delete_check(request.user, _check(request, check_id))


@router.get(f"{CHECK}/images", response=list[ImageVerdictsOut])
def list_robustness_verdicts(request: SignedInRequest, check_id: int) -> list[dict[str, Any]]:
    """Leads only. Each image, with every run of the verifier. An outdated check gets 409."""
    check = _check(request, check_id)
    figures = _figures(check)
    return list(exporting.image_rows(check, figures.findings, with_parent=bool(figures.changes)))


@router.get(f"{CHECK}/export.csv")
@logged_as("Exported a robustness check")
def export_robustness_check(request: SignedInRequest, check_id: int) -> HttpResponse:
    """Leads only. A line for each run of the verifier, and one for an image that had none."""
    check = _check(request, check_id)
    refuse_unknown_parameters(request)
    figures = _figures(check)
    record_export(check.pool, (each.target.entry.image_id for each in figures.findings))
    with_parent = bool(figures.changes)
    rows = exporting.image_rows(check, figures.findings, with_parent=with_parent)
    return HttpResponse(
        exporting.as_csv(rows, with_parent=with_parent),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="robustness-{check.pk}.csv"'},
    )


@router.get(f"{CHECK}/runs/{{int:run_id}}/{{view}}")
def get_counterexample(
    request: SignedInRequest,
    check_id: int,
    run_id: int,
    view: Literal["original.png", "counterexample.png", "difference.png", "exact.npz"],
) -> HttpResponse:
    """Leads only. A falsified run's pictures at the model's input, or its unrounded arrays."""
    runs = Attempt.objects.filter(target__owner=_check(request, check_id), pk=run_id)
    if (run := runs.exclude(counterexample_file="").first()) is None:
        raise Http404(f"This check has no counterexample {run_id}.")
    file, headers = run.counterexample_file, {"Cache-Control": "private, no-cache"}
    if view == "exact.npz":
        return HttpResponse(files.read(file), "application/octet-stream", headers=headers)
    content = counterexamples.picture(file, view.removesuffix(".png"))
    return HttpResponse(content, "image/png", headers=headers)


@router.post(f"{CHECK}/cancel", response=Started)
def cancel_robustness_check(request: SignedInRequest, check_id: int) -> Started:
    """Leads only. The verdicts so far are kept."""
    check = _check(request, check_id, if_archived=True)
    control.cancel_job(request.user, check.job)
    return Started(job=check.job_id)


@router.post(f"{CHECK}/continue", response=Created)
def continue_robustness_check(request: SignedInRequest, check_id: int) -> Created:
    """Leads only. Verify the images that are left. An outdated check runs again, under a new id."""
    check = services.continue_check(request.user, _check(request, check_id))
    return Created(id=check.pk, job=check.job_id)


@router.post(f"{CHECK}/send", response=CounterexamplesSent, auth=needs(RobustnessCheck, Role.LEAD))
def send_counterexamples(
    request: SignedInRequest, check_id: int, body: Destination
) -> CounterexamplesSent:
    """Leads only. Add the counterexamples that survive rounding to a pool, unlabelled.

    Each image's is sent once. With nothing new, `sent` is 0, and `pool` and `job` are null.
    """
    check = _check(request, check_id)
    pool = None if body.pool is None else fetch(request.user, Pool, body.pool)
    segment, count = sending.send(request.user, check, pool)
    if segment is None:
        return CounterexamplesSent(sent=0, pool=None, job=None)
    return CounterexamplesSent(sent=count, pool=segment.pool_id, job=segment.job_id)
