"""Loads uploaded models and shows that their specs work, in inference workers only."""

import contextlib
import tempfile
from pathlib import Path
from typing import Any

from django.core.files.base import File

from labelapp.base import files
from labelapp.core.classifiers.loading import open_model
from labelapp.core.classifiers.models import ModelVersion, Revision
from labelapp.core.classifiers.outputs import (
    ClassesNeeded,
    UnmatchedClasses,
    classes_of_outputs,
    missing_class_warnings,
)
from labelapp.core.jobs.models import Job, Task
from labelapp.core.jobs.worker import Work
from labelapp.workflows.specs.class_mapping import propose_classes
from labelapp.workflows.specs.first_classes import add_stand_ins, take_classes
from labelapp.workflows.specs.inheriting import specs_to_try
from labelapp.workflows.specs.revising import make_current
from labelapp.workflows.specs.tables import check_table
from prioritization.classifiers import hub
from prioritization.errors import InputError


def check_model(
    work: Work,
    *,
    spec: dict[str, Any],
    classes: list[str] | None = None,
    with_stand_ins: bool = False,
) -> None:
    """`classes` are those of a mapping that a lead has confirmed."""
    if not work.job.cleanup:  # It is being retried.
        _set_cleanup(work, Task.DISCARD_MODEL)
    try:
        _check_model(work, spec, classes, with_stand_ins)
    except UnmatchedClasses as error:
        proposed = list(zip(error.names, error.proposed, strict=False))
        proposed = proposed or propose_classes(work.job.project_id, error.names)
        with work.atomic():
            ModelVersion.objects.filter(job=work.job).update(proposed_classes=proposed)
        _set_cleanup(work, "")
        raise InputError(
            f"{error.cause} A lead can confirm or change a mapping on the model's page (by API: "
            "its proposed_classes)."
        ) from error
    except ClassesNeeded:
        _set_cleanup(work, "")
        raise


def _set_cleanup(work: Work, task: str) -> None:
    with work.atomic():
        work.job.cleanup = task
        work.job.save(update_fields=["cleanup"])


def _check_model(
    work: Work, spec: dict[str, Any], classes: list[str] | None, with_stand_ins: bool
) -> None:
    model = ModelVersion.objects.get(job=work.job)
    if model.is_table:
        check_table(work, model, spec.get("classes"), is_mapped=classes is not None)
        return
    if model.hub_name and not model.file:
        _download(work, model)
    given = spec | {"classes": classes} if classes else spec
    first = Revision(model=model, number=1, given=given, created_by=model.created_by)
    if not model.project.categories.exists():
        found = open_model(model, spec)
        with work.atomic():
            take_classes(model, found.spec)
            if with_stand_ins:
                add_stand_ins(model.project, found.class_count)
    parent = model.parent.revision if model.parent and not model.parent.is_table else None
    if parent and not spec.keys() - {"architecture"}:
        _inherit(first, parent)
    else:
        _complete(first)
    with work.atomic():
        make_current(first)


def _inherit(first: Revision, parent: Revision) -> None:
    """Complete it with as much of the parent's spec as works. What the model states comes first."""
    typed = own = first.given
    with contextlib.suppress(InputError):  # It may load only with the parent's architecture.
        alone = open_model(first.model, typed)
        own = {key: x for key, x in alone.spec.stated().items() if key not in alone.assumed_keys}
    candidates = specs_to_try(parent, own)
    for inherited in (*candidates, {}):
        first.given = inherited | typed
        try:
            _complete(first)
        except InputError:
            if not inherited:
                raise
        else:
            break
    first.description["inherited"] = list(inherited)
    if unfit := [key for key in (candidates[0] if candidates else {}) if key not in inherited]:
        first.description["warnings"].append(
            f"The spec of {parent.model.title} does not fit this model, so these keys were left "
            f"out: {', '.join(unfit)}. Correct the spec if it needs them."
        )


def check_revision(
    work: Work, *, spec: dict[str, Any], number: int, class_ids: list[int] | None, user_id: int
) -> None:
    """`class_ids` are those to keep, if the correction leaves the classes alone."""
    if model := ModelVersion.objects.filter(revising_job=work.job).first():
        revision = Revision(
            model=model, number=number, given=spec, class_ids=class_ids, created_by_id=user_id
        )
        _complete(revision)
        with work.atomic():
            make_current(revision)


def _complete(revision: Revision) -> None:
    classifier = open_model(revision.model, revision.given)
    revision.spec, revision.description = classifier.spec.to_dict(), classifier.describe()
    if len(revision.class_ids or ()) != classifier.class_count:
        revision.class_ids = classes_of_outputs(
            revision.model.project_id, classifier.spec.classes, classifier.class_count
        )
    missing = missing_class_warnings(revision.model.project_id, revision.class_ids)
    revision.description["warnings"] = [*classifier.warnings, *missing]


def _download(work: Work, model: ModelVersion) -> None:
    """Stored like an upload, so that the weights stay the same when the Hub's copy changes."""
    with tempfile.TemporaryDirectory() as folder, files.deleted_on_error() as stored:
        path = Path(folder) / "model.zip"
        hub.download_zip(model.hub_name, path)
        model.file_bytes = path.stat().st_size
        with path.open("rb") as file:
            model.file = files.save_upload(File(file, path.name))
        stored.append(model.file)
        with work.atomic():
            model.save(update_fields=["file", "file_bytes"])


def discard_model(job: Job) -> None:
    model = ModelVersion.objects.get(job=job)
    model.revisions.all().delete()
    for names in model.table_parts.values_list("file", "names_file"):
        files.delete_on_commit(*names)
    model.table_parts.all().delete()
    ModelVersion.objects.filter(pk=model.pk).update(file="")
    files.delete_on_commit(model.file)
