"""Weights that are the same on every machine, with none at its initial value."""

import math
import re
import zlib
from pathlib import Path

import numpy as np
import torch

# Each model's shapes, and its library's logits for these weights. library_models.py writes it.
RECORDED = Path(__file__).with_name("library_logits.json.gz")
# Weights are cut from one stretch of noise, as drawing billions of numbers is slow.
_NOISE = torch.from_numpy(np.random.RandomState(0).randn(2**20 + 1).astype(np.float32))


def tensors(shapes):
    return {name: _tensor(name, shape) for name, shape in shapes.items()}


def _tensor(name, shape):
    start, count = zlib.crc32(name.encode()) % len(_NOISE), math.prod(shape)
    repeats = math.ceil((start + count) / len(_NOISE))
    values = (_NOISE if repeats == 1 else _NOISE.repeat(repeats))[start : start + count].view(shape)
    if len(shape) in (2, 4):
        return values * math.prod(shape[1:]) ** -0.5
    return values / 5 + (1 if name.endswith(("weight", "var", "gamma", "scale")) else 0)


def images_for(architecture):
    # Even and odd sides are padded differently.
    shape = (2, 3, 64, 64) if re.search("vit|deit", architecture) else (2, 3, 66, 75)
    return _NOISE[: math.prod(shape)].view(shape).clone()


@torch.no_grad()
def with_fitted_norms(module, images):
    """Fitted statistics keep the signal from fading or exploding."""
    module.eval()
    if norms := [x for x in module.modules() if isinstance(x, torch.nn.BatchNorm2d)]:
        for norm in norms:
            norm.train().momentum = 1.0
        module(images)
        for norm in norms:
            norm.eval().running_var.mul_(1.1)
    return module
