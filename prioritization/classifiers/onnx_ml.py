"""The ways of skl2onnx and other converters of classical models: named scores, and maps of them."""

from typing import Any

import onnx
from onnx import helper, numpy_helper

from prioritization.classifiers.saved_classes import Classes, saved_classes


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
            return saved_classes({"classes": [_text(name) for name in names]})
    return None


def remove_zipmaps(model: onnx.ModelProto) -> None:
    """Each gives the tensor of scores that it would have turned into a map from their names."""
    for node in model.graph.node:
        if node.op_type == "ZipMap":
            node.CopyFrom(helper.make_node("Identity", list(node.input), list(node.output)))


def _text(label: Any) -> str:
    return label.decode(errors="replace") if isinstance(label, bytes) else str(label)
