"""The Vision Transformer and DeiT."""

from functools import partial

import torch
from torch import nn
from torch.nn import functional

from prioritization.classifiers.families.building import Builder, Step, Steps, residual

_HEAD_WIDTH = 64  # The tensors do not show it, and every model in the catalogue has this one.


def vit(build: Builder) -> Steps:
    return _timm(build) if build.has("patch_embed") else _torchvision(build)


def _timm(build: Builder) -> Steps:
    tokens = [name for name in ("cls_token", "dist_token") if build.has(name)]
    steps = _embedding(build, "patch_embed.proj", tokens, "pos_embed")
    for block in build.numbered("blocks."):
        attention = [build.layer_norm(f"{block}.norm1"), build.dense(f"{block}.attn.qkv"), _attend]
        steps.append(residual([*attention, build.dense(f"{block}.attn.proj")]))
        steps.append(_mlp(build, f"{block}.norm2", f"{block}.mlp.fc1", f"{block}.mlp.fc2"))
    steps.append(build.layer_norm("norm"))
    if len(tokens) == 2:
        return [*steps, partial(_mean_of_heads, build.head("head"), build.head("head_dist"))]
    return [*steps, _class_token, build.head("head")]


def _torchvision(build: Builder) -> Steps:
    steps = _embedding(build, "conv_proj", ["class_token"], "encoder.pos_embedding")
    width = build.shape("conv_proj")[0]
    for block in build.numbered("encoder.layers.encoder_layer_"):
        norm = build.layer_norm(f"{block}.ln_1")
        layer = nn.MultiheadAttention(width, width // _HEAD_WIDTH, batch_first=True, device="meta")
        attention = partial(_attend_with, build.filled(f"{block}.self_attention", layer))
        steps.append(residual([norm, attention]))
        steps.append(_mlp(build, f"{block}.ln_2", f"{block}.mlp.0", f"{block}.mlp.3"))
    return [*steps, build.layer_norm("encoder.ln"), _class_token, build.head("heads")]


def _embedding(build: Builder, patches: str, tokens: list[str], positions: str) -> Steps:
    conv = build.conv(patches, build.shape(patches)[2], pad=False)
    return [conv, partial(_sequence, [*map(build.parameter, tokens)], build.parameter(positions))]


def _mlp(build: Builder, norm: str, widen: str, narrow: str) -> Step:
    steps = [build.layer_norm(norm), build.dense(widen), functional.gelu, build.dense(narrow)]
    return residual(steps)


def _sequence(tokens: list[nn.Parameter], positions: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    patches = x.flatten(2).transpose(1, 2)
    # torch.fx, which lists the layers for mutants, cannot trace token.expand here.
    first = [torch.zeros_like(patches[:, :1]) + token for token in tokens]
    return torch.cat([*first, patches], 1) + positions


def _attend(qkv: torch.Tensor) -> torch.Tensor:
    heads = qkv.reshape(qkv.shape[0], qkv.shape[1], 3, -1, _HEAD_WIDTH).permute(2, 0, 3, 1, 4)
    attended = functional.scaled_dot_product_attention(heads[0], heads[1], heads[2])
    return attended.transpose(1, 2).flatten(2)


def _attend_with(attention: nn.Module, x: torch.Tensor) -> torch.Tensor:
    return attention(x, x, x, need_weights=False)[0]


def _class_token(x: torch.Tensor) -> torch.Tensor:
    return x[:, 0]


def _mean_of_heads(head: Step, distilled_head: Step, x: torch.Tensor) -> torch.Tensor:
    return (head(x[:, 0]) + distilled_head(x[:, 1])) / 2
