"""Compares a stored model's revisions with what its file is now read to say, after an upgrade.

No spec or prediction changes. A revision records the keys that keep its meaning, and says why.
"""

import contextlib
import json
from typing import Any

from labelapp.core.classifiers.loading import open_model
from labelapp.core.classifiers.models import Revision
from labelapp.core.classifiers.outputs import classes_of_outputs
from labelapp.core.classifiers.selectors import with_present_classes
from labelapp.core.jobs.worker import Work
from prioritization.classifiers.multi_label import FIGURES_DO_NOT_APPLY, MultiLabelModel
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError

Keys = dict[str, Any]

# Each group makes sense only whole.
_GROUPS = (
    ("scale", "mean", "std"),
    ("channel_order",),
    ("resize", "crop", "resample", "crop_rounding"),
)


def reread_model(work: Work, *, model: int) -> None:
    for revision in Revision.objects.filter(model=model).select_related("model"):
        if "kept" in revision.description:  # The step is running again.
            continue
        kept, differences = _compare(revision)
        if not kept:
            continue
        revision.description["kept"] = kept
        if differences:
            revision.description["unused"] = _unused_warning(differences)
            revision.description["warnings"].append(revision.description["unused"])
        if revision.is_multi_label:
            revision.description["warnings"].append(FIGURES_DO_NOT_APPLY)
        with work.atomic():
            Revision.objects.filter(pk=revision.pk).update(description=revision.description)


def _compare(revision: Revision) -> tuple[Keys, list[str]]:
    """The keys to keep, and what the file says instead."""
    classes = with_present_classes(revision, {})
    try:
        spec, kept = _read(revision, {})
        if not _has_same_classes(revision, spec):
            kept |= classes
    except InputError:  # A list of classes that was passed over may not fit.
        spec, kept = _read(revision, classes)
    differences = ["other classes for its outputs"] if "classes" in kept else []
    stored, found = (_preparation(revision, keys) for keys in (revision.spec, spec.to_dict()))
    for group in _GROUPS:
        if changed := [key for key in group if stored.get(key) != found.get(key)]:
            kept |= {key: stored[key] for key in group if key in stored}
            differences += [f'"{key}": {json.dumps(found[key])}' for key in changed if key in found]
    return {key: x for key, x in kept.items() if key not in revision.given}, differences


def _read(revision: Revision, kept: Keys) -> tuple[Spec, Keys]:
    try:
        return open_model(revision.model, revision.given | kept).spec, kept
    except MultiLabelModel:
        return _read(revision, kept | {"single_label": False})


def _has_same_classes(revision: Revision, spec: Spec) -> bool:
    if spec.classes is None or list(spec.classes) == revision.spec.get("classes"):
        return True
    with contextlib.suppress(InputError):
        ids = classes_of_outputs(revision.model.project_id, spec.classes, len(spec.classes))
        return ids == revision.class_ids
    return False


def _preparation(revision: Revision, spec: Keys) -> Keys:
    """With the defaults spelled out."""
    size = [revision.description["input"][side] for side in ("height", "width")]
    stretch = {} if spec.keys() & {"resize", "crop"} else {"resize": size}
    return {"resample": "bilinear", "crop_rounding": "nearest", **stretch, **spec}


def _unused_warning(differences: list[str]) -> str:
    return (
        f"The model's file gives {', '.join(differences)}, which was not read when it was "
        "uploaded. Its predictions are made without that, and may be wrong."
    )
