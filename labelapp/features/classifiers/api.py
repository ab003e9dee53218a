import dataclasses
from datetime import datetime
from typing import Any

from ninja import Body, File, Form, Router, Schema, UploadedFile

from labelapp.core.classifiers.models import ModelVersion, Revision
from labelapp.core.pools.models import Pool
from labelapp.core.projects.classes import class_names
from labelapp.core.projects.models import Project, Role
from labelapp.core.uploads.attaching import attached_uploads
from labelapp.features.classifiers import services
from labelapp.features.classifiers.deciding import check_of, request_deciding_labels
from labelapp.features.classifiers.reports import Report, report
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest, refuse_extra_files
from labelapp.web.schemas import Created, Started
from labelapp.workflows.preprocessing.checks import request_check
from labelapp.workflows.specs.class_mapping import change_mapping, proposed_mapping
from labelapp.workflows.specs.revising import revise

router = Router(tags=["Models"])


class ModelOut(Schema):
    id: int
    name: str
    number: int
    hub_name: str | None
    is_table: bool
    parent: int | None
    children: list[int]
    not_trained_on_labels: bool
    job: int
    revision: int | None = None
    multi_label: bool = False
    classes: list[str] | None = None
    proposed_classes: dict[str, str | None] | None = None
    spec: dict[str, Any] | None = None
    description: dict[str, Any] | None = None


class RevisionOut(Schema):
    number: int
    given: dict[str, Any]
    spec: dict[str, Any]
    created_by: str | None
    created_at: datetime

    @staticmethod
    def resolve_created_by(revision: Revision) -> str | None:
        return revision.created_by.username if revision.created_by else None


class ClassMapping(Schema):
    values: dict[str, str] = {}


class LabelsRequested(Schema):
    queue: int
    images: int


@router.post("/projects/{int:project_id}/models", response=Created, auth=needs(Project))
@logged_as("Uploaded a model")
def add_model(
    request: SignedInRequest,
    project_id: int,
    file: File[list[UploadedFile] | None] = None,
    file_upload: Form[list[str] | None] = None,
    hub_name: Form[str] = "",
    spec: Form[str] = "",
    architecture: Form[str] = "",
    name: Form[str] = "",
    parent: Form[int | None] = None,
    not_trained_on_labels: Form[bool] = False,
) -> Created:
    """Add a model from a `file`, a finished upload's id (`file_upload`) or a `hub_name`.

    The file may be a table of predictions, as CSV, xlsx, Parquet or JSON Lines: a file name
    column, and either a column for each class or `predicted` with an optional `confidence`.

    `hub_name` may be the address of the model's page on the Hugging Face Hub.
    Repeat `file` for files that belong together, such as model.onnx and model.onnx.data, or zip
    them. `spec` is JSON, as a field or as a file; `architecture` replaces that key of it. Formats
    that carry code need the operator's setting and the admin role. The job downloads a Hub model,
    and checks that the model loads and runs.

    `parent` is the id of the model that this is a new version of. With no `spec`, it starts from
    as much of the parent's stated spec as fits and as the file does not state itself.

    Labels exported before the upload cannot decide whether this model is better, unless
    `not_trained_on_labels` states that neither it nor a model that it started from learnt them.
    """
    project = fetch(request.user, Project, project_id)
    earlier = None if parent is None else fetch(request.user, ModelVersion, parent)
    with attached_uploads(request, "file"):
        refuse_extra_files(request, "file", "spec", several=["file"])
        parsed = services.read_spec(request.FILES.get("spec") or spec)
        parsed = dataclasses.replace(parsed, architecture=architecture or parsed.architecture)
        uploads = request.FILES.getlist("file")
        model = services.add_model(
            request.user,
            project,
            uploads,
            hub_name,
            parsed,
            name,
            earlier,
            not_trained_on_labels=not_trained_on_labels,
        )
    return Created(id=model.pk, job=model.job_id)


@router.get("/models/{int:model_id}", response=ModelOut)
def get_model(request: SignedInRequest, model_id: int) -> ModelOut:
    """The revision in force, once the model has loaded.

    `classes` has the project's class for each output. `description` has the `layers` that ActGraph
    reads, the `candidates` for them, and `warnings`. The figures of a `multi_label` model do not
    apply.
    """
    model = fetch(request.user, ModelVersion, model_id)
    out = ModelOut(
        id=model.pk,
        name=model.name,
        number=model.number,
        hub_name=model.hub_name or None,
        is_table=model.is_table,
        parent=model.parent_id,
        children=list(model.children.order_by("id").values_list("pk", flat=True)),
        not_trained_on_labels=model.not_trained_on_labels,
        job=model.job_id,
        proposed_classes=proposed_mapping(model),
    )
    if revision := model.revision:
        names = class_names(model.project_id)
        out.classes = [names[each] for each in revision.class_ids]
        out.revision, out.spec = revision.number, revision.spec
        out.description, out.multi_label = revision.description, revision.is_multi_label
    return out


@router.post(
    "/models/{int:model_id}/mapping", response=Started, auth=needs(ModelVersion, Role.LEAD)
)
def map_classes(request: SignedInRequest, model_id: int, body: ClassMapping) -> Started:
    """Confirm the model's `proposed_classes`, for leads. Its failed job then goes on.

    `values` gives another class for some of the outputs, by their names in the model.
    """
    model = fetch(request.user, ModelVersion, model_id, Role.LEAD)
    change_mapping(request.user, model, body.values)
    return Started(job=model.job_id)


@router.patch("/models/{int:model_id}/spec", response=Started, auth=needs(ModelVersion, Role.LEAD))
@logged_as("Corrected a model's spec")
def correct_spec(request: SignedInRequest, model_id: int, changes: Body[dict[str, Any]]) -> Started:
    """Change these keys of the spec; null takes one out. For leads, and layers for admins.

    The job tries the new spec. If it works, it becomes the next revision and the model's queues
    are scored again, each under a new `job`. If not, the old one stays. Every label is kept.
    """
    return Started(
        job=revise(request.user, fetch(request.user, ModelVersion, model_id), changes).pk
    )


@router.get("/models/{int:model_id}/revisions", response=list[RevisionOut])
def list_revisions(request: SignedInRequest, model_id: int) -> Any:
    """The last is in force. `given` has the keys that people stated, and `spec` every key."""
    model = fetch(request.user, ModelVersion, model_id)
    return model.revisions.select_related("created_by").order_by("number")


@router.post("/models/{int:model_id}/checks/{int:pool_id}", response=Started)
@logged_as("Checked a model's preprocessing")
def start_check(request: SignedInRequest, model_id: int, pool_id: int) -> Started:
    """Check the model's preprocessing on a pool, for leads. Starting a queue does so too."""
    model = fetch(request.user, ModelVersion, model_id, Role.LEAD)
    pool = fetch(request.user, Pool, pool_id)
    return Started(job=request_check(model, pool, is_awaited=True).pk)


@router.get("/models/{int:model_id}/checks/{int:pool_id}", response=Report)
def get_check(request: SignedInRequest, model_id: int, pool_id: int) -> Report:
    """The latest check, for leads. `revision` is null until one has ended on the spec in force.

    `state` is `not_checked`, `wrong`, `undecided` or `passed`, and `summary` says it in words. Only
    `passed` is a clean result: empty `warnings` are not. `evidence_used` and `evidence_not_used`
    say what it rests on. If it is `wrong`, `likeliest` names the best preset so far, which becomes
    `recommended` once labels have confirmed it and it has no `rivals`. `to_label` has the file
    names of the images that would decide.

    Each preset has its `commonest` prediction on a random sample of `images`, and its `accuracy`
    on a sample of `labels`; `ranked` says that some of those were picked as likely mistakes. To
    apply a preset, send its `changes` to `PATCH /models/{id}/spec`; to apply `suggested_classes`,
    send them there as `classes`.
    """
    model = fetch(request.user, ModelVersion, model_id, Role.LEAD)
    check, revision = check_of(model, pool_id), model.revision
    if revision is None:
        return Report(pool=pool_id, job=check.job_id)
    return report(check, revision)


@router.post("/models/{int:model_id}/checks/{int:pool_id}/labels", response=LabelsRequested)
@logged_as("Asked for labels to settle a preprocessing check")
def ask_for_labels(request: SignedInRequest, model_id: int, pool_id: int) -> LabelsRequested:
    """Have the model's `queue` on this pool serve the check's `to_label` first, for leads.

    A queue is started if there is none. The check's verdict follows each answer at once.
    """
    check = check_of(fetch(request.user, ModelVersion, model_id, Role.LEAD), pool_id)
    queue, count = request_deciding_labels(request.user, check)
    return LabelsRequested(queue=queue.pk, images=count)
