"""ConvNeXt, and timm's ConvNeXt V2."""

from functools import partial

import torch
from torch.nn import functional

from prioritization.classifiers.families.building import (
    Builder,
    Step,
    Steps,
    flatten,
    global_pool,
    residual,
)

_CHANNELS_LAST: Step = partial(torch.permute, dims=(0, 2, 3, 1))
_CHANNELS_FIRST: Step = partial(torch.permute, dims=(0, 3, 1, 2))
# A block's filter, norm, two layers and scale, as each library names them.
_TIMM = ("conv_dw", "norm", "mlp.fc1", "mlp.fc2", "gamma")
_TORCHVISION = ("block.0", "block.2", "block.3", "block.5", "layer_scale")


def convnext(build: Builder) -> Steps:
    if build.has("stem"):
        stem, last_norm, head, parts = "stem", "head.norm", "head.fc", _TIMM
        stages = [(f"{x}.downsample", f"{x}.blocks") for x in build.numbered("stages.")]
    else:
        stem, last_norm, head, parts = "features.0", "classifier.0", "classifier", _TORCHVISION
        features = build.numbered("features.")
        stages = list(zip(features[::2], features[1::2], strict=True))
    steps = [build.conv(f"{stem}.0", 4, pad=False), *_norm(build, f"{stem}.1")]
    for number, (entry, blocks) in enumerate(stages):
        if number:
            steps += [*_norm(build, f"{entry}.0"), build.conv(f"{entry}.1", 2, pad=False)]
        steps += [_block(build, block, parts) for block in build.numbered(f"{blocks}.")]
    return [*steps, global_pool, *_norm(build, last_norm), flatten, build.head(head)]


def _norm(build: Builder, name: str) -> Steps:
    return [_CHANNELS_LAST, build.layer_norm(name), _CHANNELS_FIRST]


def _block(build: Builder, block: str, parts: tuple[str, ...]) -> Step:
    conv, norm, widen, narrow, scale = (f"{block}.{part}" for part in parts)
    is_dense = len(build.shape(widen)) == 2  # timm's smallest models use 1x1 convolutions.
    layer = build.dense if is_dense else build.conv
    steps = [build.conv(conv, grouped=True), _CHANNELS_LAST, build.layer_norm(norm)]
    steps += [] if is_dense else [_CHANNELS_FIRST]
    steps += [layer(widen), functional.gelu]
    if build.has(grn := f"{block}.mlp.grn"):
        weight, bias = build.parameter(f"{grn}.weight"), build.parameter(f"{grn}.bias")
        steps.append(partial(_global_response_norm, weight, bias, is_dense))
    steps += [layer(narrow), _CHANNELS_FIRST] if is_dense else [layer(narrow)]
    if build.has(scale):
        steps.append(partial(_scale, build.parameter(scale)))
    return residual(steps)


def _scale(factors: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    return x * factors.reshape(-1, 1, 1)


def _global_response_norm(
    weight: torch.Tensor, bias: torch.Tensor, channels_last: bool, x: torch.Tensor
) -> torch.Tensor:
    space, channels, shape = ((1, 2), 3, (-1,)) if channels_last else ((2, 3), 1, (-1, 1, 1))
    response = x.norm(dim=space, keepdim=True)
    relative = response / (response.mean(channels, keepdim=True) + 1e-6)
    return x + torch.addcmul(bias.view(shape), weight.view(shape), x * relative)
