import io
import json
import warnings

import onnx
import torch
from torch import nn

from prioritization.classifiers.onnx_file import SPEC_KEY
from tests.models import randomised


def with_own_spec(model_file, **spec):
    """The ONNX model with a spec inside it, as an export has."""
    model = onnx.load_from_string(model_file)
    onnx.helper.set_model_props(model, {SPEC_KEY: json.dumps(spec)})
    return model.SerializeToString()


def torchscript():
    """For 8 x 8 grey images and three classes."""
    module, file = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(72, 3)), io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.jit.save(torch.jit.trace(randomised(module), torch.zeros(1, 1, 8, 8)), file)
    return file.getvalue()
