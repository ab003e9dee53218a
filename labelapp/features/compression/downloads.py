"""A model's file and its spec, in the form in which they can be uploaded again."""

import re
from pathlib import PurePosixPath

from django.core.files.storage import default_storage
from django.http import FileResponse, JsonResponse
from django.utils.http import content_disposition_header

from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.classifiers.selectors import loaded_revision, with_present_classes
from prioritization.classifiers.formats import WEIGHT_SUFFIXES
from prioritization.exchange.predictions.detecting import TABLE_SUFFIXES

_SUFFIXES = (*WEIGHT_SUFFIXES, ".pt2", ".zip", *TABLE_SUFFIXES)


def file_download(model: ModelVersion) -> FileResponse:
    loaded_revision(model)
    suffix = PurePosixPath(model.file).suffix.lower()
    return FileResponse(
        default_storage.open(model.file),
        as_attachment=True,
        filename=_safe_name(model) + (suffix if suffix in _SUFFIXES else ""),
        content_type="application/octet-stream",
    )


def spec_download(model: ModelVersion) -> JsonResponse:
    revision = loaded_revision(model)
    disposition = content_disposition_header(True, f"{_safe_name(model)}.json")
    return JsonResponse(
        with_present_classes(revision, revision.spec),
        json_dumps_params={"indent": 2},
        headers={"Content-Disposition": disposition},
    )


def _safe_name(model: ModelVersion) -> str:
    return re.sub(r"[^\w.]+", "-", model.bare_name)[:60].strip(".-") or "model"
