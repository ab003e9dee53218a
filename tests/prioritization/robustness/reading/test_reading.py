from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper

from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError
from prioritization.robustness.reading import obstacles, operators, read_classifier, read_onnx
from tests.models import write_graph, write_safetensors_classifier

RANDOM = np.random.default_rng(0)
IMAGE = ["N", 2, 5, 6]


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def op(operator, *inputs, to_name=None, alone=False, **attributes):
    """Operands are constants or names. "." is the step before, and the first if none is named."""
    named = alone or any(isinstance(value, str) and value for value in inputs)
    return operator, inputs if named else (".", *inputs), to_name, attributes


def graph(folder, *steps, shape=IMAGE, **options):
    nodes, weights, last = [], {}, "x"
    for number, (operator, inputs, name, attributes) in enumerate(steps):
        names = []
        for value in inputs:
            if not isinstance(value, str):
                array = np.asarray(value)
                value = f"w{len(weights)}"
                weights[value] = array.astype(np.float32) if array.dtype == float else array
            names.append(last if value == "." else value)
        outputs = (name or f"v{number}").split()
        nodes.append(helper.make_node(operator, names, outputs, **attributes))
        last = outputs[0]
    return write_graph(folder / "model.onnx", nodes, weights, shape, outputs=[last], **options)


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


POOL = {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [1, 0, 0, 1]}
OVERHANG = {"kernel_shape": [2, 3], "strides": [2, 2], "ceil_mode": 1, "pads": [0, 1, 0, 1]}
NORM = [normal(2), normal(2), normal(2), [0.5, 2.0]]
EXACT = {
    "conv": [op("Conv", normal(3, 2, 3, 2), normal(3), strides=[2, 1], pads=[1, 0, 2, 1])],
    "grouped": [op("Conv", normal(4, 1, 2, 2), group=2, dilations=[2, 3])],
    "same": [
        op("Conv", normal(2, 2, 2, 3), auto_pad="SAME_LOWER", strides=[1, 2]),
        op("Conv", normal(2, 2, 4, 2), auto_pad="SAME_UPPER"),
        op("Conv", normal(2, 2, 2, 2), auto_pad="VALID"),
        op("Conv", normal(2, 2, 1, 1), auto_pad="SAME_UPPER", strides=[2, 2]),
    ],
    "1d": [op("Reshape", [0, 2, -1]), op("Conv", normal(3, 2, 4), strides=[3], pads=[2, 0])],
    "norm": [op("BatchNormalization", *NORM, epsilon=0.1), op("Relu"), op("GlobalAveragePool")],
    "average": [op("AveragePool", **POOL)],
    "padded average": [op("AveragePool", **POOL, count_include_pad=1)],
    "overhang": [op("AveragePool", **OVERHANG, count_include_pad=1), op("ReduceMean", axes=[-2])],
    "max": [op("MaxPool", **POOL), op("GlobalMaxPool")],
    "dilated max": [op("MaxPool", **OVERHANG, dilations=[2, 1])],
    "reductions": [op("ReduceSum", [3], keepdims=0), op("ReduceMax", axes=[1]), op("Neg")],
    "gemm": [
        op("Flatten", axis=3),
        op("Gemm", normal(3, 10), normal(3), transA=1, transB=1, alpha=0.5, beta=2.0),
        op("Gemm", normal(6, 2), ".", transA=1),
    ],
    "matmul": [
        op("MatMul", normal(2, 6, 3)),
        op("MatMul", normal(4, 5), "."),
        op("MatMul", normal(3)),
        op("MatMul", normal(2), "."),
    ],
    "residual": [
        op("Relu", to_name="kept"),
        op("Conv", normal(1, 2, 1, 1)),
        op("Relu"),
        op("Sub", "kept", "."),
        op("Sum", ".", "x", normal(5, 1)),
        op("Mul", normal(6), "."),
        op("Div", [[[2.0]], [[-4.0]]]),
    ],
    "activations": [op("LeakyRelu", alpha=0.2), op("Clip", -0.1, 1.0), op("PRelu", normal(6))],
    "open clips": [op("Clip", "", 0.5), op("Abs"), op("Clip", 0.25, np.inf)],
    "moves": [
        op("Pad", [0, 1, 0, -1, 0, 0, 2, 0], 1.5),
        op("Pad", [0, 0, 1, 0, 0, 0, 0, 2], mode="reflect"),
        op("Slice", [-1, 1], [-99, 99], [2, 3], [-2, 3]),
        op("Transpose", perm=[0, 3, 1, 2]),
        op("Gather", [[0, -1], [0, 0]], axis=2),
        op("Split", axis=2, to_name="first second"),
        op("Relu"),
        op("Concat", "second", normal(1, 2, 1, 2, 4), ".", axis=2),
    ],
    "shapes": [
        op("Shape"),
        op("Slice", [0], [2]),
        op("Concat", [-1], axis=0),
        op("Reshape", "x", "."),
        op("Unsqueeze", [1]),
        op("Dropout"),
        op("Cast", to=TensorProto.DOUBLE),
        op("Squeeze"),
    ],
    "int8 weights": [
        op("DequantizeLinear", np.int8(9 * normal(6, 2)), [0.1, 0.2], np.int8([0, 3]), alone=True),
        op("MatMul", "x", "."),
    ],
}


@pytest.mark.parametrize("name", EXACT)
def test_operators_are_read_exactly_and_give_gradients_behind_an_obstacle(tmp_path, name):
    inputs = 3 * normal(8, 60)
    subject = read_onnx(graph(tmp_path, *EXACT[name]))
    assert subject.obstacle == ""
    assert_same(subject.network.before_relu(inputs)[-1], subject.run(inputs))

    smooth = read_onnx(graph(tmp_path, *EXACT[name], op("Tanh")))
    assert (smooth.network, smooth.obstacle) == (None, "The verifier does not support Tanh.")
    tensor = torch.tensor(inputs / 9, requires_grad=True)
    outputs = smooth.differentiable(tensor)
    assert_same(outputs.detach(), smooth.run(inputs / 9))
    assert torch.autograd.grad(outputs.sum(), tensor)[0].any()


def test_neurons_keep_their_places_whatever_the_weights(tmp_path):
    def widths(kernel):
        steps = op("Conv", kernel), op("Relu"), op("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
        return read_onnx(graph(tmp_path, *steps)).network.widths

    assert widths(normal(3, 2, 2, 3)) == widths(np.zeros((3, 2, 2, 3))) == (60, 48, 24, 12, 12)


QUANTISED = [op("QuantizeLinear", 0.1, np.int8(0)), op("DequantizeLinear", 0.1, np.int8(0))]


@pytest.mark.parametrize(
    ("steps", "cause", "has_gradients"),
    [
        ([op("Sigmoid"), op("Softmax", axis=1)], "Sigmoid", True),
        ([op("LayerNormalization", normal(6)), op("Erf")], "LayerNormalization", True),
        ([op("Mul", "x", "x")], "Mul whose operand 2 depends on the input", True),
        ([op("Div", 2.0, "x")], "Div whose operand 2", True),
        (QUANTISED, "QuantizeLinear on activations", True),
        ([op("Cast", to=TensorProto.FLOAT16)], "Cast to float16", True),
        ([op("Cast", to=TensorProto.INT32)], "Cast to int32", False),
        ([op("Floor")], "Floor", False),
        ([op("Dropout", 0.0, True)], "Dropout in training mode", False),
        ([op("BatchNormalization", *NORM, training_mode=1, to_name="y m v")], "training", False),
        ([op("RandomUniform", shape=[1], alone=True), op("Add", "x", ".")], "RandomUniform", False),
        ([op("Sub", np.inf), op("Relu")], "Sub with NaN or infinite weights", True),
        ([op("MaxPool", **POOL, to_name="y at"), op("Cast", "at", to=1)], "further outputs", False),
    ],
)
def test_what_is_not_exact_is_named(tmp_path, steps, cause, has_gradients):
    subject = read_onnx(graph(tmp_path, *steps))
    assert subject.network is None
    assert cause in subject.obstacle
    assert (subject.differentiable is not None) == has_gradients
    if has_gradients:
        inputs = normal(2, 60)
        found = subject.differentiable(torch.from_numpy(inputs))
        np.testing.assert_allclose(found, subject.run(inputs), rtol=1e-3, atol=1e-5)


def test_half_precision_a_misreading_and_a_large_model_are_refused(tmp_path, monkeypatch):
    assert "float16" in read_onnx(graph(tmp_path, op("Relu"), dtype=np.float16)).obstacle

    path = graph(tmp_path, op("Neg"))
    monkeypatch.setitem(operators._OPERATORS, "Neg", lambda layers, step, value: value * -1.01)
    assert "does not give its own outputs" in read_onnx(path).obstacle

    # Each convolution fits, but not their product.
    monkeypatch.setattr(obstacles, "MAX_WEIGHTS", 3000)
    convolution = op("Conv", normal(2, 2, 3, 3), pads=[1] * 4)
    assert read_onnx(graph(tmp_path, convolution, op("Relu"), convolution)).network
    for count in (2, 3):
        assert "too large" in read_onnx(graph(tmp_path, *[convolution] * count)).obstacle


def test_a_fixed_batch_is_told_from_a_first_axis_of_data(tmp_path):
    weights = normal(6, 2)
    steps = op("Reshape", [4, 6]), op("Relu"), op("MatMul", weights)
    subject, inputs = read_onnx(graph(tmp_path, *steps, shape=[4, 2, 3])), normal(5, 6)
    assert subject.network.widths == (6, 6, 2)
    assert_same(subject.run(inputs), inputs.clip(0) @ weights)
    column = read_onnx(graph(tmp_path, op("MatMul", normal(4, 4), "x"), shape=[4, 1]))
    assert column.network.widths == (4, 4)
    with pytest.raises(InputError, match="every size but the batch's"):
        read_onnx(graph(tmp_path, op("Relu"), shape=[1, "width"]))


COLOURS = Spec(mean=(0.1, 0.5, 0.7), std=(0.2, 0.3, 0.5), channel_order="BGR")


def assert_reads_pixels(classifier):
    subject, shape = read_classifier(classifier), classifier.input_shape
    assert subject.obstacle == ""
    pixels = np.float32(255 * RANDOM.random((3, shape.height, shape.width, shape.channels)))
    logits = classifier.logits(torch.from_numpy(pixels)).numpy()
    assert_same(subject.network.before_relu(pixels.reshape(3, -1))[-1], logits)
    assert_same(subject.run(pixels.reshape(3, -1)), logits)
    return subject


@pytest.mark.parametrize(
    ("shape", "outputs", "last"),
    [(["N", 3, 4, 5], 3, "Softmax"), ([2, 4, 5, 3], 3, "LogSoftmax"), ([1, 3, 5, 4], 1, "Sigmoid")],
)
def test_a_classifier_is_read_from_pixels_to_logits(tmp_path, shape, outputs, last):
    steps = op("Flatten"), op("Gemm", normal(60, 7)), op("Relu"), op("Gemm", normal(7, outputs))
    path = graph(tmp_path, *steps, op(last), shape=shape)
    subject = assert_reads_pixels(load_classifier(path, COLOURS, device="cpu"))
    assert subject.network.widths == (60, 7, max(outputs, 2))


def test_a_classifier_with_dequantised_weights_runs_as_its_graph_says(tmp_path):
    weights = op("DequantizeLinear", np.int8(9 * normal(64, 32)), np.full(32, 0.1), alone=True)
    steps = op("Flatten", to_name="flat"), weights, op("MatMul", "flat", "."), op("Relu")
    path = graph(tmp_path, *steps, op("Gemm", normal(32, 3) / 9), shape=["N", 1, 8, 8])
    assert_reads_pixels(load_classifier(path, device="cpu"))


@pytest.mark.parametrize("classes", [1, 3])
def test_a_torch_classifier_is_read_and_has_its_own_gradients(tmp_path, classes):
    path = write_safetensors_classifier(tmp_path / "m.safetensors", classes=classes, channels=3)
    spec = replace(COLOURS, resize=(28, 28))
    subject = assert_reads_pixels(load_classifier(path, spec, device="cpu"))
    pixels = torch.full((2, subject.input_size), 99.0, requires_grad=True)
    assert torch.autograd.grad(subject.differentiable(pixels)[:, 0].sum(), pixels)[0].any()


def test_real_exports_are_read(shared_data):
    models = shared_data / "models"

    def widths(name):
        spec = Spec.parse((models / name).with_suffix(".json").read_bytes())
        subject = assert_reads_pixels(load_classifier(models / name, spec, device="cpu"))
        return subject.network.widths

    assert widths("mnist_lenet5.onnx") == widths("mnist_lenet5.safetensors")
    for name in ("mnist-8", "mnist-net_256x2", "cifar10_small", "cifar_base_kw"):
        assert widths(f"{name}.onnx")[-1] == 10
    assert read_onnx(onnx.load(models / "mnist-8.onnx")).network  # Its weights are inputs too.
    assert "QLinear" in read_onnx(models / "mnist-12-int8.onnx").obstacle
