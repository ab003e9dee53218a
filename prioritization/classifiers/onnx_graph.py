"""Describe an ONNX graph for layer choice, and find its logits."""

import math
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from prioritization.classifiers.layers import Node, Role
from prioritization.classifiers.onnx_edits import with_outputs, with_shapes
from prioritization.classifiers.onnx_file import inputs_of
from prioritization.classifiers.onnx_session import Session
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError

# The role of each weighted operator, and which of its inputs is the weight.
_WEIGHTED = {
    "Conv": (Role.CONV, 1),
    "FusedConv": (Role.CONV, 1),
    "QLinearConv": (Role.CONV, 3),
    "ConvInteger": (Role.CONV, 1),
    "MatMulInteger": (Role.DENSE, 1),
    "Gemm": (Role.DENSE, 1),
    "FusedGemm": (Role.DENSE, 1),
    "MatMul": (Role.DENSE, 1),
    "QGemm": (Role.DENSE, 3),
    "QLinearMatMul": (Role.DENSE, 3),
}
_ACTIVATIONS = {"Relu", "LeakyRelu", "PRelu", "Elu", "Selu", "Gelu", "Swish", "Mish", "Clip"}
_ACTIVATIONS |= {"Tanh", "Sigmoid", "HardSwish", "HardSigmoid", "Softplus"}
_RESHAPES = {"Flatten", "Reshape", "Squeeze", "Unsqueeze"}
_CONVERSIONS = {"Identity", "Cast", "QuantizeLinear", "DequantizeLinear"}
_SQUASHES = {"Softmax", "LogSoftmax", "Sigmoid"}
_SUMS = {*_WEIGHTED, "Add", "QLinearAdd", "GlobalAveragePool", "ReduceMean"}
_SIGMOIDS = {"Sigmoid", "HardSigmoid", "QLinearSigmoid"}
_KEEPS_ORDER = {*_RESHAPES, *_CONVERSIONS, "Transpose", "Dropout", "Clip", "Log", "Concat"}
_LABEL_TYPES = {getattr(onnx.TensorProto, name) for name in ("INT32", "INT64", "BOOL", "STRING")}
_DYNAMIC_QUANTISER = "DynamicQuantizeLinear"
_READS_ONLY_SHAPE = {"Shape", "Size"}
_GIVES_NO_TENSOR = {"Optional", "SplitToSequence", "SequenceConstruct", "SequenceInsert"}


class OnnxGraph:
    """The graph with the shapes from a trial run, which also covers operators that static
    shape inference does not know."""

    def __init__(self, model: onnx.ModelProto, feed: dict[str, np.ndarray]) -> None:
        self._model, self._feed = model, feed
        self._weights = {tensor.name: tensor for tensor in model.graph.initializer}
        self._producers = {name: node for node in model.graph.node for name in node.output}

        # The values that depend on the image, each with those of its inputs that do.
        self._sources: dict[str, tuple[str, ...]] = dict.fromkeys(feed, ())
        for node in model.graph.node:
            inputs = tuple(name for name in inputs_of(node) if name in self._sources)
            if inputs and node.op_type not in _READS_ONLY_SHAPE:
                # A scale and zero point that are found at run time act like stored ones.
                results = node.output[:1] if node.op_type == _DYNAMIC_QUANTISER else node.output
                self._sources.update(dict.fromkeys(filter(None, results), inputs))

        tensors = [name for name in self._sources if self._operator(name) not in _GIVES_NO_TENSOR]
        shapes = Session(with_shapes(model, tensors), optimise=False).run(feed)
        self.shapes = {name: tuple(s.tolist()) for name, s in zip(tensors, shapes, strict=True)}

    def scores(self, spec: Spec) -> str:
        """The name of the output that holds a score for each class, or one for two classes."""
        chosen = spec.output
        outputs = [value.name for value in self._model.graph.output]
        if chosen is not None and chosen not in outputs:
            raise InputError(
                f'The model has no output "{chosen}". Set "output" in the spec to one of: '
                f"{', '.join(outputs)}."
            )
        outputs = [chosen] if chosen else outputs
        indices = {
            value.name
            for value in self._model.graph.output
            if value.type.tensor_type.elem_type in _LABEL_TYPES
        }
        widths = {name: self._width(name) for name in outputs if name not in indices}
        fitting = [name for name, width in widths.items() if width > 1]
        fitting = fitting or [name for name, width in widths.items() if width == 1]
        if spec.classes:
            counts = (2, 1) if len(spec.classes) == 2 else (len(spec.classes),)
            fitting = [name for name, width in widths.items() if width in counts] or fitting
        # Logits and their softmax are the same scores twice.
        fitting = list({self._origin(self.logits(name)): name for name in fitting}.values())
        if len(fitting) > 1:
            raise InputError(
                f"Several of the model's outputs could be the class scores: {', '.join(fitting)}. "
                'Name the right one as "output" in the spec.'
            )
        if not fitting:
            found = ", ".join(f"{name} {list(self.shapes.get(name, ()))}" for name in outputs)
            raise InputError(
                f"This is not a classifier: no output ({found}) holds one score for each "
                "class. Export a model whose output is [batch, classes]."
            )
        return fitting[0]

    def logits(self, scores: str) -> str:
        """The value before a final softmax or sigmoid, where confident images still differ."""
        value = self._origin(scores)
        if self._operator(value) == "Log":
            value = self._origin(self._sources[value][0])
        if self._operator(value) in _SQUASHES and self._width(value):
            return self._sources[value][0]
        return scores

    def ends_in_sigmoid(self, logits: str) -> bool:
        """Whether an output is a sigmoid of each of these logits, or of each of several heads."""
        outputs = (value.name for value in self._model.graph.output if self._width(value.name))
        same = (x for x in outputs if self._origin(self.logits(x)) == self._origin(logits))
        return any(map(self._is_sigmoid, same))

    def _is_sigmoid(self, value: str) -> bool:
        if self._operator(value) in _KEEPS_ORDER:
            return all(map(self._is_sigmoid, self._sources[value]))
        return self._operator(value) in _SIGMOIDS

    def is_weighted_sum(self, value: str) -> bool:
        """True if nothing has squashed the value, so that it cannot be a probability."""
        return self._operator(self._origin(value)) in _SUMS

    def nodes(self) -> list[Node]:
        return [self._describe(name) for name in self._sources]

    def _operator(self, value: str) -> str:
        return self._producers[value].op_type if value in self._producers else ""

    def _origin(self, value: str) -> str:
        while self._operator(value) in _RESHAPES | _CONVERSIONS:
            value = self._sources[value][0]
        return value

    def _width(self, value: str) -> int:
        """The length of an image's row in this value. 0 if it is not one row for each image."""
        if value not in self.shapes:
            return 0
        batch, shape = next(iter(self.shapes.values()))[0], self.shapes[value]
        if batch == 1 and len(shape) <= 1:  # A squeeze took the batch axis too.
            shape = (1, *shape)
        width = math.prod(shape[1:])
        return width if shape[:1] == (batch,) and max(shape[1:], default=1) == width else 0

    def _describe(self, value: str) -> Node:
        inputs, shape = self._sources[value], self.shapes.get(value, ())
        node = partial(Node, value, inputs=inputs, shape=shape)
        if not inputs:
            return node(Role.OTHER)
        step = self._producers[value]
        operator = step.op_type
        if operator in _WEIGHTED and inputs == (step.input[0],) and self._is_layer(step):
            return node(
                _WEIGHTED[operator][0],
                label=step.name,
                weight=partial(self._kernel, step),
                groups=_attribute(step, "group", 1),
            )
        if operator in _ACTIVATIONS:
            return node(Role.ACTIVATION)
        if operator in _RESHAPES or operator == _DYNAMIC_QUANTISER:
            return node(Role.RESHAPE)
        if operator == "Gather":
            return node(Role.SELECT)
        if operator == "Transpose":
            order = _attribute(step, "perm", reversed(range(len(shape))))
            return node(Role.TRANSPOSE, permutation=tuple(order))
        if "Pool" in operator:
            return node(Role.POOL)
        if len(inputs) > 1:
            return node(Role.PRODUCT if operator in ("Mul", "QLinearMul") else Role.MERGE)
        if operator in ("BatchNormalization", "Mul", "Div") and (
            operator == "Mul" or inputs[0] == step.input[0]
        ):
            return node(Role.AFFINE, weight=partial(self._factor, step))
        is_shift = operator in _CONVERSIONS or operator in ("Add", "QLinearAdd")
        return node(Role.AFFINE if is_shift else Role.OTHER)

    def _is_layer(self, step: onnx.NodeProto) -> bool:
        weight = self._weights.get(step.input[_WEIGHTED[step.op_type][1]])
        is_batched = "MatMul" in step.op_type and weight is not None and len(weight.dims) != 2
        return not is_batched and not _attribute(step, "transA", 0)

    def _kernel(self, step: onnx.NodeProto) -> np.ndarray:
        role, position = _WEIGHTED[step.op_type]
        kernel = self._constant(step.input[position])
        if role is Role.DENSE and not _attribute(step, "transB", 0):
            kernel = kernel.reshape(kernel.shape[-2:]).T
        per_output = (-1,) + (1,) * (kernel.ndim - 1)
        if step.op_type.endswith("Integer") and any(step.input[3:]):  # Its scale is a later Mul.
            kernel = kernel - self._constant(step.input[3]).reshape(per_output)
        if step.op_type.startswith("Q"):
            scale, zero = (self._constant(step.input[position + i]) for i in (1, 2))
            kernel = (kernel - zero.reshape(per_output)) * scale.reshape(per_output)
        return kernel * _attribute(step, "alpha", 1.0)

    def _factor(self, step: onnx.NodeProto) -> np.ndarray:
        if step.op_type == "BatchNormalization":
            variance = self._constant(step.input[4]) + _attribute(step, "epsilon", 1e-5)
            return self._constant(step.input[1]) / np.sqrt(variance)
        operand = self._constant(next(name for name in step.input if name not in self._sources))
        return operand if step.op_type == "Mul" else 1 / operand

    def _constant(self, name: str) -> np.ndarray:
        if name in self._weights:
            return numpy_helper.to_array(self._weights[name]).astype(np.float32)
        # Exporters also compute weights in the graph: reshaped, transposed or dequantised.
        part = with_outputs(self._model, [name])
        feed = {value.name: self._feed[value.name] for value in part.graph.input}
        return Session(part, optimise=False).run(feed)[0].astype(np.float32)


def _attribute(node: onnx.NodeProto, name: str, default: Any) -> Any:
    found = (helper.get_attribute_value(entry) for entry in node.attribute if entry.name == name)
    return next(found, default)
