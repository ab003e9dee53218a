"""Read an ONNX file, and no other file than the external data in its own folder."""

from collections.abc import Iterator
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import onnx
from onnx import external_data_helper, inliner, version_converter

from prioritization.classifiers.metadata import metadata_spec
from prioritization.classifiers.onnx_ml import classes_in_graph
from prioritization.classifiers.own_specs import StatedSpec
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError

SPEC_KEY = "prioritization.spec"  # In the model's metadata.
_OLDEST_OPSET = 7  # The oldest that ONNX Runtime runs.


def read_onnx(path: Path) -> onnx.ModelProto:
    """The model with all its weights in memory, and only its real inputs listed as inputs."""
    try:
        model = onnx.load_model(path, format="protobuf", load_external_data=False)
    except Exception as error:  # protobuf's error types differ between its implementations.
        raise _unreadable() from error
    if not model.graph.node or not model.graph.output or not opset_version(model):
        raise _unreadable()

    for tensor in _tensors(model):
        if external_data_helper.uses_external_data(tensor):
            _load_external(tensor, path.parent.resolve())

    weights = {tensor.name for tensor in model.graph.initializer}
    for index in reversed(range(len(model.graph.input))):
        if model.graph.input[index].name in weights:
            del model.graph.input[index]
    model.ir_version = max(model.ir_version, 4)  # Before 4, weights had to be listed as inputs.

    try:
        if model.functions:
            model = inliner.inline_local_functions(model)
        _sort_nodes(model.graph)
        if opset_version(model) < _OLDEST_OPSET:
            model = version_converter.convert_version(model, _OLDEST_OPSET)
    except Exception as error:
        raise InputError(
            f"This ONNX graph cannot be prepared: {error}. Export it again at opset 13 or later."
        ) from error
    return model


def embedded_spec(model: onnx.ModelProto) -> StatedSpec:
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    others, warnings = metadata_spec(metadata)
    in_graph = Spec(classes=classes_in_graph(model))
    try:
        return StatedSpec(Spec.parse(metadata.get(SPEC_KEY)).over(others).over(in_graph), warnings)
    except InputError as error:
        raise InputError(f"The spec inside the model's file is faulty. {error}") from error


def opset_version(model: onnx.ModelProto) -> int:
    standard = (entry for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    return max((entry.version for entry in standard), default=0)


def inputs_of(node: onnx.NodeProto) -> list[str]:
    """The values that a node reads, including from inside the branches of an If or a Loop."""
    inner = [step for attribute in node.attribute for step in attribute.g.node]
    return [*filter(None, node.input), *(name for step in inner for name in inputs_of(step))]


def _sort_nodes(graph: onnx.GraphProto) -> None:
    """The standard asks for topological order, but runtimes forgive files that lack it."""
    producers = {name: index for index, node in enumerate(graph.node) for name in node.output}
    needs = {
        index: [producers[name] for name in inputs_of(node) if name in producers]
        for index, node in enumerate(graph.node)
    }
    if any(source > index for index, sources in needs.items() for source in sources):
        nodes = [graph.node[index] for index in TopologicalSorter(needs).static_order()]
        graph.node.extend(nodes)
        del graph.node[: len(nodes)]


def _unreadable() -> InputError:
    return InputError(
        "This file is not a complete ONNX or safetensors model: it is of another kind, or was "
        "cut short. Export the model again and check that the whole file was copied."
    )


def _tensors(message: Any) -> Iterator[onnx.TensorProto]:
    """Every tensor, including those in attributes, subgraphs, functions and sparse weights."""
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors(child)


def _load_external(tensor: onnx.TensorProto, folder: Path) -> None:
    location = {entry.key: entry.value for entry in tensor.external_data}.get("location", "")
    self_contained = "export the model as one file (in PyTorch, with external_data=False)"
    try:
        target = (folder / location).resolve()
        if Path(location).is_absolute() or not target.is_relative_to(folder):
            raise InputError(
                f'The model refers to weights outside its own folder, in "{location}". '
                f"That is not allowed: {self_contained}."
            )
        if not target.is_file():
            raise InputError(
                f'The model keeps its weights in a separate file, "{location}", which is '
                f"missing. Put the two in one zip or folder, or {self_contained}."
            )
        external_data_helper.load_external_data_for_tensor(tensor, str(folder))
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f'The weights in "{location}" cannot be read: the file is cut short, is a link, or '
            f"belongs to another model. Copy it again, or {self_contained}."
        ) from error
    tensor.data_location = onnx.TensorProto.DEFAULT
    del tensor.external_data[:]
