import numpy as np
from onnx import TensorProto, helper

from tests.models import write_graph


def write_runaway_model(path, *, mebibytes=1):
    """A classifier that fills this much memory, and holds it through an endless loop."""

    def scalars(flag, number):
        return [
            helper.make_tensor_value_info(flag, TensorProto.BOOL, []),
            helper.make_tensor_value_info(number, TensorProto.FLOAT, []),
        ]

    body = helper.make_graph(
        [helper.make_node("Identity", ["on"], ["still_on"]), helper.make_node("Sin", ["a"], ["b"])],
        "body",
        [helper.make_tensor_value_info("turn", TensorProto.INT64, []), *scalars("on", "a")],
        scalars("still_on", "b"),
    )
    nodes = [
        helper.make_node("ReduceMax", ["x"], ["brightest"], keepdims=0),
        helper.make_node("Expand", ["brightest", "size"], ["filled"]),
        helper.make_node("ReduceMax", ["filled"], ["start"], keepdims=0),
        helper.make_node("Loop", ["turns", "yes", "start"], ["end"], body=body),
        helper.make_node("Cast", ["end"], ["index"], to=TensorProto.INT64),
        helper.make_node("Gather", ["filled", "index"], ["shift"]),
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("Gemm", ["flat", "w", "shift"], ["y"]),
    ]
    weights = {
        "size": np.array([mebibytes * 2**18]),
        "turns": np.int64(2**62),
        "yes": np.bool_(True),
        "w": np.eye(64, 3, dtype=np.float32),
    }
    return write_graph(path, nodes, weights, ["N", 1, 8, 8])
