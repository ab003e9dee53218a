"""From any torch module to a file to upload."""

import json
import tempfile
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import nn

from prioritization.classifiers.conversion import to_onnx
from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.onnx_file import SPEC_KEY
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError


def export(module: nn.Module, example: torch.Tensor, path: Path | str, **spec: Any) -> Path:
    """Write the module as one ONNX file that carries its spec.

    `example` is a batch as the module takes it, such as `torch.zeros(1, 3, 224, 224)`. The
    keywords are the spec's: `classes`, `mean`, `std`, `resize` and so on. Nothing is written
    unless the file gives the module's results and loads as a classifier.
    """
    if not isinstance(example, torch.Tensor) or example.ndim < 2 or len(example) == 0:
        raise InputError("The example must be a batch, such as torch.zeros(1, 3, 224, 224).")
    # Means and class lists are often arrays or tensors.
    own = Spec.parse({key: x.tolist() if hasattr(x, "tolist") else x for key, x in spec.items()})
    device = next(module.parameters(), example).device
    model = to_onnx(module, example[:1].detach().to(device))
    onnx.helper.set_model_props(model, {SPEC_KEY: json.dumps(own.stated())})

    path = Path(path)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(model.SerializeToString())
        for warning in load_classifier(draft, device="cpu").warnings:
            warnings.warn(warning, stacklevel=2)
        return draft.replace(path)
