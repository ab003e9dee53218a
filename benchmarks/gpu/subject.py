"""A ResNet-50 and images for it, made on the spot.

Random weights would predict one class for everything, so the model is trained for a moment. Each
class is a pattern of colours, and each image a blend of two, which gives leads of every size.
"""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from prioritization.classifiers.preprocessing import InputShape
from prioritization.classifiers.spec import Spec
from prioritization.classifiers.torch_backend import TorchClassifier

OUTPUTS = 1000
_PATTERNS = 100
_GRID = 6
_NOISE = 8
_AT_ONCE = 64
_SPEC = Spec(mean=(0.5,), std=(0.25,))


def _convolution(inputs: int, outputs: int, side: int, stride: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
    return [convolution, nn.BatchNorm2d(outputs)]


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.path = nn.Sequential(
            *_convolution(inputs, width, 1),
            nn.ReLU(inplace=True),
            *_convolution(width, width, 3, stride),
            nn.ReLU(inplace=True),
            *_convolution(width, 4 * width, 1),
        )
        nn.init.constant_(self.path[-1].get_parameter("weight"), 0.2)  # It then learns at once.
        widens = inputs != 4 * width
        self.shortcut = nn.Sequential(*_convolution(inputs, 4 * width, 1, stride) if widens else [])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.path(x).add_(self.shortcut(x)).relu_()


def resnet50() -> nn.Module:
    layers = [*_convolution(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    inputs = 64
    for width, depth in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(depth):
            layers.append(_Bottleneck(inputs, width, 2 if block == 0 and width > 64 else 1))
            inputs = 4 * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, OUTPUTS))


def classifier_for(module: nn.Module, side: int, device: torch.device) -> TorchClassifier:
    return TorchClassifier(module, InputShape(side, side, 3), _SPEC, device)


class Blends:
    def __init__(self, side: int, device: torch.device) -> None:
        torch.manual_seed(0)
        self.side, self.device = side, device
        grids = torch.rand(_PATTERNS, 3, _GRID, _GRID, device=device) * 255
        self._patterns = functional.interpolate(grids, side, mode="bilinear").permute(0, 2, 3, 1)

    def trained_classifier(self, steps: int) -> TorchClassifier:
        classifier = classifier_for(resnet50(), self.side, self.device)
        module = classifier.module.train().requires_grad_()
        optimiser = torch.optim.AdamW(module.parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, total_steps=steps)
        for _ in range(steps):
            pixels, classes = self._draw(_AT_ONCE)
            with torch.autocast(self.device.type, torch.bfloat16, self.device.type == "cuda"):
                loss = functional.cross_entropy(module(classifier.normalise(pixels)), classes)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        optimiser.zero_grad()
        return classifier_for(module, self.side, self.device)

    def images(self, count: int) -> list[np.ndarray]:
        batches = (self._draw(_AT_ONCE)[0].cpu().numpy() for _ in range(0, count, _AT_ONCE))
        return [image for batch in batches for image in batch][:count]

    def close_calls(self, classifier: TorchClassifier, count: int) -> list[np.ndarray]:
        """Blends that are moved towards a change of prediction, by 5 to 12 bisections."""
        pairs, noise = self._pairs(count)
        low, step = torch.zeros(count, device=self.device), 1.0
        start = classifier.logits(self._blend(pairs, low, noise)).argmax(dim=1)
        for bisection in range(12):
            step /= 2
            found = classifier.logits(self._blend(pairs, low + step, noise)).argmax(dim=1)
            goes_on = 5 + torch.arange(count, device=self.device) % 8 > bisection
            low += step * ((found == start) & goes_on)
        return list(self._blend(pairs, low, noise).cpu().numpy())

    def _draw(self, count: int) -> tuple[torch.Tensor, torch.Tensor]:
        pairs, noise = self._pairs(count)
        return self._blend(pairs, torch.rand(count, device=self.device) / 2, noise), pairs[0]

    def _pairs(self, count: int) -> tuple[torch.Tensor, torch.Tensor]:
        noise = torch.randn(count, self.side, self.side, 3, device=self.device) * _NOISE
        return torch.randint(_PATTERNS, (2, count), device=self.device), noise

    def _blend(self, pairs: torch.Tensor, share: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        blend = self._patterns[pairs[0]].lerp(self._patterns[pairs[1]], share.view(-1, 1, 1, 1))
        return (blend + noise).clamp(0, 255).to(torch.uint8)
