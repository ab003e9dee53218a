"""The class names that training tools save beside a model. Its outputs come in their order."""

import ast
from collections.abc import Mapping
from typing import Any

from prioritization.classnames import distinct_names

CLASS_KEYS = (
    *("class_to_idx", "idx_to_class", "id2label", "class_names", "classes", "names"),
    *("label2id", "label_names", "class_labels", "labels"),
)

Classes = tuple[str, ...] | None


def saved_classes(entries: Mapping[Any, Any]) -> Classes:
    """From a checkpoint's entries, such as the `class_to_idx` of torchvision's ImageFolder."""
    return next(filter(None, (_in_order(entries.get(key)) for key in CLASS_KEYS)), None)


def metadata_classes(metadata: Mapping[str, str]) -> Classes:
    """From ONNX or safetensors metadata. Ultralytics writes `names` as a Python literal."""
    return saved_classes({key: literal(metadata[key]) for key in CLASS_KEYS if key in metadata})


def literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None


def _in_order(saved: Any) -> Classes:
    """None unless it names each index, in a list or a map in either direction."""
    if isinstance(saved, Mapping):
        is_by_name = all(type(index) is int for index in saved.values())
        pairs = ((x, key) if is_by_name else (key, x) for key, x in saved.items())
        by_index = {str(index): name for index, name in pairs}
        saved = [by_index.get(str(index)) for index in range(len(saved))]
    if not isinstance(saved, list | tuple) or len(saved) < 2:
        return None
    are_names = all(isinstance(name, str) and name.strip() for name in saved)
    return tuple(distinct_names(saved)) if are_names else None
