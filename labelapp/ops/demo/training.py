"""Trains the demo's models."""

import numpy as np
import safetensors.torch
import torch

from prioritization.classifiers.architectures import LeNet5
from prioritization.classifiers.spec import Spec


def untrained(channels: int, side: int) -> LeNet5:
    torch.manual_seed(0)
    return LeNet5(channels, side=side)


def train(model: LeNet5, images: np.ndarray, labels: np.ndarray, spec: Spec, steps: int) -> bytes:
    """Goes on from the model's weights, on uint8 (N, H, W, C). Returns them as safetensors."""
    torch.set_num_threads(1)  # batches this small lose more to threads than they gain
    pixels, targets = torch.tensor(images), torch.tensor(labels, dtype=torch.long)
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    for rows in torch.randint(len(pixels), (steps, 48)):
        batch = (pixels[rows].permute(0, 3, 1, 2) / spec.scale - spec.mean[0]) / spec.std[0]
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(batch), targets[rows]).backward()
        optimiser.step()
        schedule.step()
    return safetensors.torch.save(model.state_dict())
