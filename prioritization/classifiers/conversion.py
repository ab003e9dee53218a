"""Turn a torch module into an ONNX model that is shown to compute the same."""

import contextlib
import io
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn

from prioritization.classifiers.failures import as_input_error
from prioritization.classifiers.onnx_session import Session
from prioritization.errors import InputError

_OPSET = 17


class _Scores(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.model = module

    def forward(self, images: torch.Tensor) -> Any:
        result = self.model(images)
        return result["logits"] if isinstance(result, Mapping) and "logits" in result else result


def to_onnx(module: nn.Module, example: torch.Tensor) -> onnx.ModelProto:
    """As the module runs in eval mode. `example` is a batch that it takes."""
    modes = [(part, part.training) for part in module.modules() if hasattr(part, "training")]
    while isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        module = module.module
    module = getattr(module, "_orig_mod", module)  # What torch.compile wrapped.
    scorer = module if isinstance(module, torch.jit.ScriptModule) else _Scores(module)
    try:
        scorer.eval()
        advice = "It must be a batch of images as the module takes them."
        with as_input_error(f"The module fails on an input of shape {list(example.shape)}", advice):
            outputs = len(_results(scorer, example))
        with as_input_error(
            "The module cannot be exported to ONNX", "Replace that step, and retry."
        ):
            model = _exported(scorer, example, outputs)
        _compare(model, scorer, example)
    finally:
        for part, was_training in modes:
            part.training = was_training
    return model


def _exported(module: nn.Module, example: torch.Tensor, outputs: int) -> onnx.ModelProto:
    def export(axes: dict[str, dict[int, str]] | None) -> onnx.ModelProto:
        file: Any = io.BytesIO()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Its doubts about tracing are settled by _compare.
            torch.onnx.export(
                module,
                (example.clone(),),
                file,
                input_names=["images"],
                output_names=[f"output{index}" for index in range(outputs)],
                dynamic_axes=axes,
                opset_version=_OPSET,
                dynamo=False,  # The other exporter needs onnxscript.
            )
        return onnx.load_from_string(file.getvalue())

    if len(example) == 1:
        with contextlib.suppress(RuntimeError):  # Some steps export only with every size known.
            return export({"images": {0: "batch"}})
    return export(None)


@torch.no_grad()
def _results(module: nn.Module, batch: torch.Tensor) -> list[np.ndarray]:
    result = module(batch.clone())
    values = result.values() if isinstance(result, Mapping) else result
    tensors = [result] if torch.is_tensor(result) else [x for x in values if x is not None]
    return [tensor.float().cpu().numpy() for tensor in tensors]


def _compare(model: onnx.ModelProto, module: nn.Module, example: torch.Tensor) -> None:
    """Tracing records one path through the code, so other images are tried too."""
    noise = torch.rand(example.shape, generator=torch.Generator().manual_seed(0))
    others = [noise, 4 * noise - 3] if example.is_floating_point() else [255 * noise]
    session = Session(model)
    is_exact = example.is_cpu and example.dtype != torch.float16
    for batch in (example, *(other.to(example) for other in others)):
        # Noise can drive a network far out of its range, where it magnifies rounding errors.
        tolerance = 1e-3 if is_exact and batch is example else 2e-2
        found = session.run({"images": batch.cpu().numpy()})
        for ours, theirs in zip(found, _results(module, batch), strict=True):
            margin = tolerance * max(np.abs(theirs).max(), 1e-3)
            if ours.shape != theirs.shape or not np.allclose(ours, theirs, 0, margin, True):
                raise InputError(
                    "The exported model does not give the module's results. Remove any step that "
                    "is random in eval mode, and any Python branch on a tensor's values."
                )
