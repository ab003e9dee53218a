"""Open the formats that can run code. They become ONNX, so that one back end reads them all."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import onnx
import torch
from torch import fx, nn

from prioritization.classifiers.conversion import to_onnx
from prioritization.classifiers.failures import as_input_error
from prioritization.classifiers.formats import WITHOUT_CODE, Format
from prioritization.classifiers.preprocessing import resolve_shape
from prioritization.classifiers.spec import Spec
from prioritization.classifiers.torch_weights import input_channels
from prioritization.classifiers.weight_files import Weights, weights_in


def open_with_code(path: Path, kind: Format, spec: Spec) -> onnx.ModelProto | Weights:
    """A checkpoint that pickles other objects beside a state dict gives that state dict."""
    with (
        as_input_error(f"This file is {kind.value}, but cannot be opened", WITHOUT_CODE),
        warnings.catch_warnings(action="ignore"),  # torch deprecates TorchScript.
        path.open("rb") as file,
    ):
        if kind is Format.EXPORTED_PROGRAM:
            return _from_program(torch.export.load(file))
        if kind is Format.TORCHSCRIPT:
            return _from_module(torch.jit.load(file, map_location="cpu"), spec)
        saved = torch.load(file, map_location="cpu", weights_only=False)
        module = saved.get("model") if isinstance(saved, Mapping) else saved
        return _from_module(module, spec) if isinstance(module, nn.Module) else weights_in(saved)


def _from_program(program: torch.export.ExportedProgram) -> onnx.ModelProto:
    unlifted = program.module(check_guards=False)
    (example,), _ = program.example_inputs
    # The program's own module refuses eval(), and checks its input in ways that cannot be traced.
    return to_onnx(fx.GraphModule(unlifted, unlifted.graph), example)


def _from_module(module: nn.Module, spec: Spec) -> onnx.ModelProto:
    shape = resolve_shape(spec, input_channels(module), None)
    example = torch.zeros(1, shape.channels, shape.height, shape.width)
    return to_onnx(
        module.float(), example.permute(0, 2, 3, 1) if spec.layout == "NHWC" else example
    )
