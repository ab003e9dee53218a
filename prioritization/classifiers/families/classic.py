"""ResNet and its relatives, DenseNet and VGG."""

from functools import partial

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
    run,
)

_STEM_POOL: Step = partial(functional.max_pool2d, kernel_size=3, stride=2, padding=1)
_VGG_POOL: Step = partial(functional.max_pool2d, kernel_size=2)
_VGG_SIDE = 7  # of the maps that its first dense layer reads


def resnet(build: Builder) -> Steps:
    """Also ResNeXt, Wide ResNet, and timm's deep stems, pooled shortcuts and squeeze-excite."""
    if build.has("conv1.weight"):
        steps = [build.conv("conv1", 2)]
    else:
        steps = [build.conv("conv1.0", 2), build.batch_norm("conv1.1"), relu]
        steps += [build.conv("conv1.3"), build.batch_norm("conv1.4"), relu, build.conv("conv1.6")]
    steps += [build.batch_norm("bn1"), relu, _STEM_POOL]
    for stage in build.numbered("layer", 1):
        for index, block in enumerate(build.numbered(f"{stage}.")):
            stride = 2 if index == 0 and stage != "layer1" else 1
            steps += [
                residual(_branch(build, block, stride), _shortcut(build, block, stride)),
                relu,
            ]
    return [*steps, global_pool, flatten, build.head("fc")]


def _branch(build: Builder, block: str, stride: int) -> Steps:
    convs = build.numbered(f"{block}.conv", 1)
    is_bottleneck = len(convs) == 3
    steps: Steps = []
    for number, name in enumerate(convs, 1):
        is_main = number == (2 if is_bottleneck else 1)
        conv = build.conv(name, stride if is_main else 1, grouped=is_main and is_bottleneck)
        steps += [conv, build.batch_norm(f"{block}.bn{number}"), relu]
    steps.pop()
    if build.has(f"{block}.se"):
        steps.append(build.squeeze_excite(f"{block}.se", relu, torch.sigmoid))
    return steps


def _shortcut(build: Builder, block: str, stride: int) -> Steps:
    name = f"{block}.downsample"
    if build.has(f"{name}.0"):
        return [build.conv(f"{name}.0", stride), build.batch_norm(f"{name}.1")]
    if not build.has(name):
        return []
    pool = partial(functional.avg_pool2d, kernel_size=2, ceil_mode=True, count_include_pad=False)
    steps = [build.conv(f"{name}.1"), build.batch_norm(f"{name}.2")]
    return steps if stride == 1 else [pool, *steps]


def densenet(build: Builder) -> Steps:
    def unit(name: str, number: str = "") -> Steps:
        return [build.batch_norm(f"{name}.norm{number}"), relu, build.conv(f"{name}.conv{number}")]

    steps = [build.conv("features.conv0", 2), build.batch_norm("features.norm0"), relu, _STEM_POOL]
    for block in build.numbered("features.denseblock", 1):
        for layer in build.numbered(f"{block}.denselayer", 1):
            steps.append(partial(_append_channels, unit(layer, "1") + unit(layer, "2")))
        if build.has(transition := block.replace("denseblock", "transition")):
            steps += [*unit(transition), partial(functional.avg_pool2d, kernel_size=2)]
    steps += [build.batch_norm("features.norm5"), relu]
    return [*steps, global_pool, flatten, build.head("classifier")]


def _append_channels(steps: Steps, x: torch.Tensor) -> torch.Tensor:
    return torch.cat([x, run(steps, x)], 1)


def vgg(build: Builder) -> Steps:
    steps: Steps = []
    # A step's place is its number in the file, where ReLU and pooling leave gaps.
    for number in sorted(int(name.split(".")[1]) for name in build.named("features", 4)):
        steps += [_VGG_POOL] * (number - len(steps)) + [build.conv(f"features.{number}")]
        if build.has(norm := f"features.{number + 1}"):
            steps.append(build.batch_norm(norm))
        steps.append(relu)
    steps.append(_VGG_POOL)
    if build.has("pre_logits"):
        steps += [_grow_small_maps, build.conv("pre_logits.fc1", pad=False), relu]
        steps += [build.conv("pre_logits.fc2"), relu, global_pool, flatten]
        return [*steps, build.head("head.fc")]
    if build.shape("classifier.0")[1] != 512 * _VGG_SIDE**2:
        raise build.misfit('"classifier.0" reads maps of another size')
    steps += [partial(functional.adaptive_avg_pool2d, output_size=_VGG_SIDE), flatten]
    steps += [build.dense("classifier.0"), relu, build.dense("classifier.3"), relu]
    return [*steps, build.head("classifier.6")]


def _grow_small_maps(x: torch.Tensor) -> torch.Tensor:
    height, width = (max(side, _VGG_SIDE) for side in x.shape[2:])
    return functional.adaptive_avg_pool2d(x, (height, width))
