"""The spec in the keys that Ultralytics, Windows ML and Azure Custom Vision save with a model."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from prioritization.classifiers.failures import as_input_error
from prioritization.classifiers.own_specs import StatedSpec
from prioritization.classifiers.saved_classes import literal, metadata_classes
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError

METADATA_FILE = "metadata_properties.json"  # Custom Vision's copy, beside the model.

Keys = dict[str, Any]

_FAULT, _ADVICE = "The model's metadata cannot be used", "Export the model again."
_FORMAT, _RANGE = "image.bitmappixelformat", "image.nominalpixelrange"
_PREPROCESS = "customvision.preprocess."
_SPEC_FOR: dict[str, dict[str, Keys]] = {
    _FORMAT: {
        "gray8": {},
        **{name: {"channel_order": "RGB"} for name in ("rgb8", "rgba8")},
        **{name: {"channel_order": "BGR"} for name in ("bgr8", "bgra8")},
    },
    _RANGE: {
        "nominalrange_0_255": {"scale": 1},
        "normalized_0_1": {"scale": 255},
        "normalized_1_1": {"scale": 255, "mean": 0.5, "std": 0.5},
        "nominalrange_16_235": {"scale": 255, "mean": -16 / 219, "std": 1 / 219},
    },
    "customvision.postprocess.method": {
        "classificationmulticlass": {"single_label": True},
        "classificationmultilabel": {"single_label": False},
    },
}


def metadata_spec(metadata: Mapping[str, str]) -> StatedSpec:
    # ONNX defines its image keys, and their values, in any letter case.
    values = {key.lower(): value.strip().lower() for key, value in metadata.items()}
    if _FORMAT in values:
        values.setdefault(_RANGE, "nominalrange_0_255")  # As Windows ML assumes.
    with as_input_error(_FAULT, _ADVICE):
        keys, unused = _ultralytics(values) | _custom_vision(values), []
    for key, choices in _SPEC_FOR.items():
        if values.get(key) in choices:
            keys |= choices[values[key]]
        elif key in values:
            unused.append(key)
    # Some exports do this inside the graph, and the metadata does not say which.
    for key, neutral in ((f"{_PREPROCESS}normalizemean", 0), (f"{_PREPROCESS}normalizestd", 1)):
        if literal(values.get(key, "")) not in (None, [neutral] * 3):
            unused.append(key)
    warnings = [
        f"The model's metadata gives {key} as {value[:60]!r}, which was not used. Check the spec "
        "against it."
        for key, value in metadata.items()
        if key.lower() in unused
    ]
    try:
        return StatedSpec(Spec(classes=metadata_classes(metadata), **keys), warnings)
    except InputError as error:
        raise InputError(f"{_FAULT}. {error}") from error


def metadata_file_spec(folder: Path) -> StatedSpec:
    path = folder / METADATA_FILE
    with as_input_error(f"{path.name} cannot be read", _ADVICE):
        entries = dict(json.loads(path.read_bytes())) if path.is_file() else {}
    return metadata_spec({key: str(value) for key, value in entries.items()})


def _ultralytics(values: Mapping[str, str]) -> Keys:
    if "task" not in values or "imgsz" not in values:
        return {}
    if values["task"] != "classify":
        raise InputError(
            f'This is not a classifier: Ultralytics made it for the task "{values["task"][:40]}". '
            "Export a classification model, such as yolo11n-cls."
        )
    size = literal(values["imgsz"])
    sides = [size] if isinstance(size, int) else list(size)
    return _centre_crop(sides[0], sides[-1])


def _custom_vision(values: Mapping[str, str]) -> Keys:
    height, width = (int(values.get(f"{_PREPROCESS}target{x}", 0)) for x in ("height", "width"))
    if not height or not width:
        return {}
    keeps_shape = values.get(f"{_PREPROCESS}resizemethod", "").startswith("byshorterside")
    return _centre_crop(height, width) if keeps_shape else {"resize": (height, width)}


def _centre_crop(height: int, width: int) -> Keys:
    """Ultralytics stretches to a size that is not square."""
    return {"resize": height, "crop": height} if height == width else {"resize": (height, width)}
