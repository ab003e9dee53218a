"""Start and run ONNX Runtime sessions, turning their failures into messages for the user."""

import re

import numpy as np
import onnx
import onnxruntime
import torch

from prioritization.errors import InputError

_CUDA = "CUDAExecutionProvider"
_CPU = torch.device("cpu")
_QUANTISED = re.compile("Quantize|Integer|^Q")


def cuda_provider_installed() -> bool:
    return _CUDA in onnxruntime.get_available_providers()


class Session:
    def __init__(
        self, model: onnx.ModelProto, device: torch.device = _CPU, *, optimise: bool = True
    ) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # Failures arrive as exceptions.
        # One thread setting serves both back ends. Idle threads must not spin: torch and the
        # model's other session need the same cores between runs.
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if not _rounds_activations(model):
            # Stored weights are then dequantised once, and no fused kernel rounds anything else.
            options.add_session_config_entry("session.disable_quant_qdq", "1")
        elif not _has_signed_operators(model):
            # Otherwise int8 sums overflow on x86 processors without VNNI, and results are wrong.
            options.add_session_config_entry("session.x64quantprecision", "1")
        if not optimise:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        providers: list[str | tuple[str, dict[str, int]]] = ["CPUExecutionProvider"]
        if device.type == "cuda":
            # TF32, the default, changes close predictions.
            providers.insert(0, (_CUDA, {"device_id": device.index or 0, "use_tf32": 0}))
        try:
            self._session = onnxruntime.InferenceSession(
                model.SerializeToString(), options, providers
            )
        except Exception as error:  # Its error types share no base but Exception.
            raise InputError(
                f"ONNX Runtime cannot load this model: {_reason(error)}. Export it again with "
                "standard operators and under 2 GB of weights."
            ) from error
        self._session.disable_fallback()  # Or a failed run on the GPU moves it to the CPU for good.
        # A CUDA provider that cannot start falls back to the CPU without an error.
        self.device = device if _CUDA in self._session.get_providers() else _CPU

    def run(self, feed: dict[str, np.ndarray]) -> list[np.ndarray]:
        try:
            return self._session.run(None, feed)
        except Exception as error:
            shapes = ", ".join(str(list(values.shape)) for values in feed.values())
            raise InputError(
                f"The model fails on an input of shape {shapes}: {_reason(error)}. Check "
                '"resize" and "layout" in the spec, or export the model again.'
            ) from error


def _rounds_activations(model: onnx.ModelProto) -> bool:
    """Whether it may: a nested graph or a function is not looked into."""
    return bool(model.functions) or any(
        (node.op_type != "DequantizeLinear" and _QUANTISED.search(node.op_type))
        or any(entry.HasField("g") for entry in node.attribute)
        for node in model.graph.node
    )


def _has_signed_operators(model: onnx.ModelProto) -> bool:
    """Quantised operators on int8 activations, which have no kernels for unsigned weights."""
    signed = {x.name for x in model.graph.initializer if x.data_type == onnx.TensorProto.INT8}
    quantised = (node for node in model.graph.node if node.op_type.startswith(("QLinear", "QGemm")))
    return any(signed.intersection(node.input[2:3]) for node in quantised)


def _reason(error: Exception) -> str:
    text = re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : ", "", " ".join(str(error).split()))
    return text[:400].rstrip(".")
