"""Rotation, translation and flips."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from prioritization.classifiers.protocol import Classifier
from prioritization.errors import InputError
from prioritization.labels import is_bug


@dataclass(frozen=True)
class Rotation:
    """The defaults keep an image's class, even a digit's."""

    degrees: float = 30  # the most, either way
    shift: float = 0.1  # the most, as a share of the side
    flip: bool = False  # mirror half of the attempts, left to right
    attempts: int = 10  # random draws for an image before it is given up

    def __post_init__(self) -> None:
        if not (0 <= self.degrees <= 180 and 0 <= self.shift <= 0.5 and self.attempts >= 1):
            raise InputError(
                "Rotate takes 0 to 180 degrees, a shift of 0 to 0.5, and 1 attempt or more."
            )


def rotate_until_wrong(
    classifier: Classifier,
    pixels: torch.Tensor,
    labels: torch.Tensor,
    rng: np.random.Generator,
    options: Rotation,
) -> torch.Tensor:
    """Each image's first misclassified draw, or the image itself if there was none."""
    results, active = pixels.clone(), torch.arange(len(pixels))
    for _ in range(options.attempts):
        moved = _move(pixels[active], rng, options)
        predicted = classifier.logits(moved).argmax(dim=1).cpu().numpy()
        wrong = torch.from_numpy(is_bug(labels[active].numpy(), predicted))
        results[active[wrong]] = moved[wrong]
        active = active[~wrong]
        if not len(active):
            break
    return results


def _move(pixels: torch.Tensor, rng: np.random.Generator, options: Rotation) -> torch.Tensor:
    count, height, width, channels = pixels.shape
    angle = np.radians(rng.uniform(-options.degrees, options.degrees, count))
    mirror = rng.choice([-1, 1], count) if options.flip else 1
    # The grid runs from -1 to 1 along both sides, however long they are.
    across, down = 2 * rng.uniform(-options.shift, options.shift, (2, count))
    cos, sin, aspect = np.cos(angle), np.sin(angle), height / width
    rows = [[mirror * cos, -mirror * sin * aspect, across], [sin / aspect, cos, down]]
    affine = torch.from_numpy(np.array(rows, np.float32)).permute(2, 0, 1)
    grid = functional.affine_grid(affine, [count, channels, height, width], align_corners=False)
    # Black corners would give the image away, and bilinear sampling would blur it.
    planes = functional.grid_sample(
        pixels.permute(0, 3, 1, 2).float(), grid, "bicubic", "reflection", align_corners=False
    )
    return planes.permute(0, 2, 3, 1).round().clamp(0, 255).byte()
