"""MobileNet v2 and v3, and EfficientNet: stages of inverted residual blocks."""

import re
from functools import partial
from itertools import islice
from typing import NamedTuple

import torch
from torch.nn import functional

from prioritization.classifiers.families.building import (
    Builder,
    Step,
    Steps,
    flatten,
    global_pool,
    relu,
    residual,
)

# torchvision numbers these models' blocks straight through. Each number is one stage's blocks.
_DEPTHS = {
    "torchvision:mobilenet_v2": (1, 2, 3, 4, 3, 3, 1),
    "torchvision:mobilenet_v3_large": (1, 2, 3, 4, 2, 3),
    "torchvision:mobilenet_v3_small": (1, 2, 3, 2, 3),
}


class _Variant(NamedTuple):
    """What the tensors do not show, and so the name decides."""

    activation: Step
    is_v3: bool
    relu_stages: int  # MobileNet v3 starts with ReLU.
    strides: tuple[int, ...]
    eps: float
    pads_like_tensorflow: bool


class _Unit(NamedTuple):
    conv: str
    norm: str


def _variant(name: str) -> _Variant:
    is_v3, is_small = bool(re.search("mobilenet_?v3", name)), "_small" in name
    others = functional.relu6 if re.search("mobilenet|lite", name) else functional.silu
    return _Variant(
        activation=partial(functional.hardswish if is_v3 else others, inplace=True),
        is_v3=is_v3,
        relu_stages=(2 if is_small else 3) if is_v3 else 0,
        strides=(2, 2, 2, 1, 2, 1) if is_small else (1, 2, 2, 2, 1, 2, 1),
        eps=1e-3 if re.match(r"timm:tf_|torchvision:.*(_v3_|_v2_|_b[5-7])", name) else 1e-5,
        pads_like_tensorflow=name.startswith("timm:tf_"),
    )


def mobile(build: Builder) -> Steps:
    variant, is_timm = _variant(build.architecture), build.has("conv_stem")
    features = build.numbered("features.")
    if is_timm:
        stages = [build.numbered(f"{stage}.") for stage in build.numbered("blocks.")]
        stem, top = _Unit("conv_stem", "bn1"), _Unit("conv_head", "bn2")
    else:
        stem, top = (_Unit(f"{name}.0", f"{name}.1") for name in (features[0], features[-1]))
        blocks = iter(features[1:-1])
        stages = [list(islice(blocks, depth)) for depth in _DEPTHS.get(build.architecture, ())]
        stages = stages or [build.numbered(f"{stage}.") for stage in blocks]

    steps = [*_conv_and_norm(build, variant, stem, 2), variant.activation]
    for number, stage in enumerate(stages):
        activation = relu if number < variant.relu_stages else variant.activation
        for index, block in enumerate(stage):
            stride = 1 if index else variant.strides[number]
            steps += _block(build, variant, block, stride, activation)

    if is_timm and variant.is_v3:
        steps += [global_pool, build.conv(top.conv), variant.activation, flatten]
        return [*steps, build.head("classifier")]
    steps += [*_conv_and_norm(build, variant, top, 1), variant.activation, global_pool, flatten]
    if variant.is_v3:
        return [*steps, build.dense("classifier.0"), variant.activation, build.head("classifier.3")]
    return [*steps, build.head("classifier")]


def _block(build: Builder, variant: _Variant, block: str, stride: int, activation: Step) -> Steps:
    """Widen, filter, squeeze-excite and narrow. Only the filter is always there."""
    units, excite = _parts(build, block)
    steps: Steps = []
    for unit in units:
        filters = build.shape(unit.conv)[2] > 1
        steps += _conv_and_norm(build, variant, unit, stride if filters else 1)
        if unit != units[-1] or len(units) == 1:
            steps.append(activation)
        if filters and excite:
            gating = (
                (relu, functional.hardsigmoid) if variant.is_v3 else (activation, torch.sigmoid)
            )
            steps.append(build.squeeze_excite(excite, *gating))
    first, last = build.shape(units[0].conv), build.shape(units[-1].conv)
    inputs = first[0] if first[1] == 1 else first[1]
    return [residual(steps)] if stride == 1 and inputs == last[0] else steps


def _parts(build: Builder, block: str) -> tuple[list[_Unit], str]:
    """The convolutions in order, and the name of the squeeze-excite layer if there is one."""
    convs = build.named(block, 4)
    if block.startswith("features."):
        excite = next((x.removesuffix(".fc1") for x in convs if x.endswith(".fc1")), "")
        places = [x.rpartition(".") for x in convs if ".fc" not in x]
        return [_Unit(f"{x}.{i}", f"{x}.{int(i) + 1}") for x, _, i in places], excite
    order = ("_exp", "_pw", "_dw", "_pwl") if f"{block}.conv_pwl" in convs else ("", "_dw", "_pw")
    names = [name for ending in order if (name := f"{block}.conv{ending}") in convs]
    units = [_Unit(name, f"{block}.bn{number}") for number, name in enumerate(names, 1)]
    return units, f"{block}.se" if build.has(f"{block}.se") else ""


def _conv_and_norm(build: Builder, variant: _Variant, unit: _Unit, stride: int) -> Steps:
    _, inputs, side, _ = build.shape(unit.conv)
    is_depthwise = inputs == 1 and unit.conv not in ("conv_stem", "features.0.0")
    pads_unevenly = variant.pads_like_tensorflow and stride == 2
    conv = build.conv(unit.conv, stride, pad=not pads_unevenly, grouped=is_depthwise)
    steps = [conv, build.batch_norm(unit.norm, variant.eps)]
    return [partial(_pad_for_stride_two, side), *steps] if pads_unevenly else steps


def _pad_for_stride_two(side: int, x: torch.Tensor) -> torch.Tensor:
    """TensorFlow's SAME padding, which puts an odd row or column at the end."""
    rows, columns = side - 2 + x.shape[2] % 2, side - 2 + x.shape[3] % 2
    return functional.pad(x, (columns // 2, (columns + 1) // 2, rows // 2, (rows + 1) // 2))
