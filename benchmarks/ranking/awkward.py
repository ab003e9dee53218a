"""Trains the small models that are meant to be awkward to rank for."""

import json
from pathlib import Path

import torch
from torch import nn

from benchmarks.ranking.datasets import labelled

_BATCH = 64


def train(dataset: str, out: Path, *, epochs: int, convolutional: bool, logit_scale: float) -> None:
    """Writes the model as ONNX, and its spec beside it."""
    images, labels = map(torch.tensor, labelled(dataset, "training"))
    inputs = images.permute(0, 3, 1, 2) / 255
    class_count = int(max(labels.max(), labelled(dataset, "pool").labels.max())) + 1
    torch.manual_seed(0)
    head = nn.Linear(128, class_count)
    body = _convolutions(inputs.shape[1]) if convolutional else []
    model = nn.Sequential(*body, nn.Flatten(), nn.LazyLinear(128), nn.ReLU(), head)
    model(inputs[:_BATCH])
    optimiser = torch.optim.Adam(model.parameters(), 2e-3)
    for _ in range(epochs):
        for rows in torch.randperm(len(labels)).split(_BATCH):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(inputs[rows]), labels[rows]).backward()
            optimiser.step()
    for parameter in head.parameters():
        parameter.data *= logit_scale
    torch.onnx.export(
        model.eval(),
        (inputs[:1],),
        out,
        input_names=["input"],
        dynamic_axes={"input": {0: "batch"}},
        dynamo=False,
    )
    spec = {"classes": [str(index) for index in range(class_count)]}
    out.with_suffix(".json").write_text(json.dumps(spec), "utf-8")


def _convolutions(channels: int) -> list[nn.Module]:
    return [
        layer
        for inputs, outputs in ((channels, 16), (16, 32))
        for layer in (nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))
    ]
