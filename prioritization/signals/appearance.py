"""What an image looks like, apart from any model. Dark, blurred and noisy images fail together."""

import torch
from torch.nn import functional

from prioritization.signals.probes import cross_median

THUMBNAIL_SIDE = 16


def appearance_of(pixels: torch.Tensor) -> dict[str, torch.Tensor]:
    """From NHWC pixels: a grey `thumbnail`, and `appearance` with the columns below."""
    # On a GPU the cost is in the passes over the pixels, so they are kept few.
    smooth = cross_median(pixels)
    speckle = (torch.maximum(pixels, smooth) - torch.minimum(pixels, smooth)).flatten(1)
    colour = pixels.permute(0, 3, 1, 2).to(torch.float32, memory_format=torch.contiguous_format)
    grey = colour.mean(dim=1, keepdim=True)
    bordered = _bordered(grey)[:, 0]
    slope = _size(bordered.diff(dim=1)) / 2 + _size(bordered.diff(dim=2)) / 2
    grain = _bordered(colour).diff(n=2, dim=2).diff(n=2, dim=3)
    grey_grain = grain.mean(dim=1, keepdim=True)
    columns = {
        "brightness": grey.mean(dim=(1, 2, 3)) / 255,
        "contrast": _size(grey - grey.mean(dim=(2, 3), keepdim=True)),
        "edges": slope,
        "sharpness": _size(grey_grain, 4) - slope,
        "colour_noise": _size(grain - grey_grain, 4),
        "worst_speckle": speckle.amax(dim=1).float().log1p(),
        "smooth_share": (speckle == 0).float().mean(dim=1),
    }
    thumbnail = functional.adaptive_avg_pool2d(grey, THUMBNAIL_SIDE).flatten(1)
    return {
        "appearance": torch.stack(list(columns.values()), dim=1),
        "thumbnail": thumbnail.round().to(torch.uint8),
    }


def _bordered(planes: torch.Tensor) -> torch.Tensor:
    """So that an image only a pixel or two wide still has differences."""
    return functional.pad(planes, (1, 1, 1, 1), mode="replicate")


def _size(values: torch.Tensor, unit: int = 1) -> torch.Tensor:
    return (values.abs().flatten(1).mean(dim=1) / unit + 0.05).log()
