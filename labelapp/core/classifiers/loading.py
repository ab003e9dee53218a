"""Opens a stored model, in inference workers only."""

import functools
import json
from typing import Any

import numpy as np
from django.conf import settings

from labelapp.base import files
from labelapp.core.classifiers.code_formats import require_code_allowed
from labelapp.core.classifiers.models import ModelVersion, Revision
from labelapp.core.classifiers.tables.needs import require_weights
from labelapp.core.jobs import devices
from prioritization.classifiers.devices import describe_device
from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.onnx_backend import UNUSED_GPU_WARNING
from prioritization.classifiers.precision import FULL
from prioritization.classifiers.preprocessing import Images
from prioritization.classifiers.protocol import Classifier
from prioritization.classifiers.spec import Spec
from prioritization.signals.stages import precision_of, run_stages


def classifier_of(revision: Revision, *, precision: str = FULL, **spec_changes: int) -> Classifier:
    """The job records its device, with the `precision` that the caller will score in.

    The revision's spec alone says how the model is run, whatever its file is now read to say.
    """
    return open_model(revision.model, revision.spec | spec_changes, precision, is_complete=True)


def open_model(
    model: ModelVersion, spec: dict[str, Any], precision: str = FULL, *, is_complete: bool = False
) -> Classifier:
    require_weights(model, "This")
    if model.carries_code:  # The setting or the uploader's role may have changed since.
        require_code_allowed(model.created_by, model.project_id, "a PyTorch program")
    classifier = _load(model.file, json.dumps(spec), model.carries_code, is_complete)
    warning = UNUSED_GPU_WARNING if UNUSED_GPU_WARNING in classifier.warnings else None
    devices.record(describe_device(classifier.device), precision_of(classifier, precision), warning)
    return classifier


@functools.lru_cache(maxsize=2)  # a worker keeps its model between chunks
def _load(file: str, spec: str, allow_code: bool, is_complete: bool) -> Classifier:
    with files.local_path(file) as path:
        return load_classifier(
            path,
            Spec.parse(spec),
            device=settings.DEVICE,
            allow_code=allow_code,
            spec_is_complete=is_complete,
        )


def predict(classifier: Classifier, images: Images) -> np.ndarray:
    """The predicted output for each image, or NO_PREDICTION, in full precision."""
    return run_stages(["predicted"], classifier, [images])["predicted"]
