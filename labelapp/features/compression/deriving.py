"""Makes a derived version's file, in inference workers only."""

import tempfile
from pathlib import Path
from typing import Any

from django.core.files.base import File

from labelapp.base import files
from labelapp.base.errors import Conflict
from labelapp.core.classifiers.code_formats import require_code_allowed
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.jobs.worker import Work
from labelapp.features.compression.models import Derivation
from prioritization.classifiers.spec import Spec
from prioritization.compression.files import compress, deflated_size


def derive(work: Work, *, spec: dict[str, Any]) -> None:
    derivation = Derivation.objects.get(model__job=work.job)
    model = derivation.model
    if model.file:  # The step is running again.
        return
    if (parent := model.parent) is None or not parent.file:
        raise Conflict("The model to make this version from has been deleted.")
    if parent.carries_code:  # The setting or the uploader's role may have changed since.
        require_code_allowed(parent.created_by, parent.project_id, "a PyTorch program")
    with (
        files.local_path(parent.file) as source,
        tempfile.TemporaryDirectory() as folder,
        files.deleted_on_error() as stored,
    ):
        made = compress(
            source,
            Path(folder),
            derivation.recipe,
            Spec.parse(spec),
            allow_code=parent.carries_code,
        )
        derivation.weights, derivation.zeros = made.weights, made.zeros
        derivation.deflated_bytes = deflated_size(made.path)
        derivation.parent_bytes = parent.file_bytes
        derivation.parent_deflated_bytes = deflated_size(source)
        with made.path.open("rb") as file:
            stored.append(files.save_upload(File(file, made.path.name)))
        size = made.path.stat().st_size
        with work.atomic():
            derivation.save()
            rows = ModelVersion.objects.filter(pk=model.pk)
            rows.update(file=stored[0], file_bytes=size)
