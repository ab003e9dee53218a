"""Loads uploaded models and shows that their specs work, in inference workers only."""

import contextlib
import functools
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from django.core.files.base import File

from labelapp import files
from labelapp.classifiers.code_formats import require_code_allowed
from labelapp.classifiers.inheriting import specs_to_try
from labelapp.classifiers.models import ModelVersion, Revision
from labelapp.classifiers.outputs import classes_of_outputs, missing_class_warnings
from labelapp.classifiers.revising import put_in_force
from labelapp.jobs import devices
from labelapp.jobs.models import Job
from labelapp.jobs.worker import Work
from prioritization.classifiers import hub
from prioritization.classifiers.devices import describe_device
from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.onnx_backend import BESIDE_A_GPU
from prioritization.classifiers.precision import FULL
from prioritization.classifiers.preprocessing import Images
from prioritization.classifiers.protocol import Classifier
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError
from prioritization.signals.stages import precision_of, run_stages


def classifier_of(revision: Revision, *, precision: str = FULL, **spec_changes: int) -> Classifier:
    """The job records its device, with the `precision` that the caller will score in."""
    return _open(revision.model, revision.spec | spec_changes, precision)


def _open(model: ModelVersion, spec: dict[str, Any], precision: str = FULL) -> Classifier:
    if model.carries_code:  # The setting or the uploader's role may have changed since.
        require_code_allowed(model.created_by, model.project_id, "a PyTorch program")
    classifier = _load(model.file, json.dumps(spec), model.carries_code)
    warning = BESIDE_A_GPU if BESIDE_A_GPU in classifier.warnings else None
    devices.record(describe_device(classifier.device), precision_of(classifier, precision), warning)
    return classifier


@functools.lru_cache(maxsize=2)  # a worker keeps its model between chunks
def _load(file: str, spec: str, allow_code: bool) -> Classifier:
    with files.local_path(file) as path:
        return load_classifier(
            path, Spec.parse(spec), device=settings.DEVICE, allow_code=allow_code
        )


def predict(classifier: Classifier, images: Images, name: str = "The model") -> np.ndarray:
    """The predicted output for each image, in full precision."""
    return run_stages(["predicted"], classifier, [images], name=name)["predicted"]


def check_model(work: Work, *, spec: dict[str, Any]) -> None:
    model = ModelVersion.objects.get(job=work.job)
    if model.hub_name and not model.file:
        _download(work, model)
    first = Revision(model=model, number=1, given=spec, created_by=model.created_by)
    parent = model.parent.revision if model.parent else None
    if parent and not spec.keys() - {"architecture"}:
        _inherit(first, parent)
    else:
        _complete(first)
    with work.atomic():
        put_in_force(first)


def _inherit(first: Revision, parent: Revision) -> None:
    """Complete it with as much of the parent's spec as works. What the model states comes first."""
    typed = own = first.given
    with contextlib.suppress(InputError):  # It may load only with the parent's architecture.
        own = _open(first.model, typed).spec.stated()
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
            f"The spec of {parent.model.name} does not fit this model, so these keys were left "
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
            put_in_force(revision)


def _complete(revision: Revision) -> None:
    classifier = _open(revision.model, revision.given)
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
    ModelVersion.objects.filter(pk=model.pk).update(file="")
    files.delete_on_commit(model.file)
