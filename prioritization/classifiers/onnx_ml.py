"""The ways of skl2onnx and other converters of classical models: named scores, and maps of them."""

from typing import Any

import onnx
from onnx import helper, numpy_helper

from prioritization.classifiers.saved_classes import Classes, saved_classes
from prioritization.errors import InputError


def classes_in_graph(model: onnx.ModelProto) -> Classes:
    """As the last operator that knows them lists them. Whole numbers are written as text."""
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in reversed(model.graph.node):
        lists = [
            helper.get_attribute_value(entry)
            for entry in node.attribute
            if entry.name.startswith("classlabels_")
        ]
        # Without a ZipMap, a network's label is picked from this tensor.
        if node.op_type == "ArrayFeatureExtractor" and node.input[0] in tensors:
            labels = numpy_helper.to_array(tensors[node.input[0]])
            lists += [] if labels.dtype.kind == "f" else [labels.ravel().tolist()]
        if names := next(filter(None, lists), None):
            in_order = _in_order_of_scores(model, names)
            return saved_classes({"classes": [_text(name) for name in in_order]})
    return None


def remove_zipmaps(model: onnx.ModelProto) -> None:
    """Each gives the tensor of scores that it would have turned into a map from their names."""
    for node in model.graph.node:
        if node.op_type == "ZipMap":
            node.CopyFrom(helper.make_node("Identity", list(node.input), list(node.output)))


def _in_order_of_scores(model: onnx.ModelProto, names: list[Any]) -> list[Any]:
    """An SVM without probabilities scores pairs of classes. Of two, it gives the second's first."""
    pairwise: set[str] = set()
    for node in model.graph.node:
        keys = {entry.name for entry in node.attribute}
        if node.op_type == "SVMClassifier" and "vectors_per_class" in keys and "prob_a" not in keys:
            pairwise.update(node.output[1:])
        elif node.op_type in ("Cast", "Identity", "ZipMap") and pairwise.intersection(node.input):
            pairwise.update(node.output)
    if pairwise.isdisjoint(value.name for value in model.graph.output):
        return names
    if len(names) > 2:
        raise InputError(
            "This SVM gives a score for each pair of classes, not for each class. Export it again "
            'with decision_function_shape="ovr" or probability=True.'
        )
    return names[::-1]


def _text(label: Any) -> str:
    return label.decode(errors="replace") if isinstance(label, bytes) else str(label)
