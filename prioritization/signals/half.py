"""Passes in half precision. `close_calls` makes them predict what full precision would."""

import torch

from prioritization.classifiers.protocol import Classifier, Outputs


def forward_in_half(classifier: Classifier, pixels: torch.Tensor) -> Outputs:
    """An overflow in an activation spoils the logits, even if a later tanh would have hidden it."""
    with torch.autocast(classifier.device.type, torch.float16):
        logits, activations = classifier.forward(pixels)
    activations = tuple(values.float() for values in activations)
    zero_or_nan = 0 * sum(values.sum(dim=1, keepdim=True) for values in activations)
    return Outputs(logits.float() + zero_or_nan, activations)


def logits_in_half(classifier: Classifier, pixels: torch.Tensor) -> torch.Tensor:
    """In full precision for images that overflow."""
    with torch.autocast(classifier.device.type, torch.float16):
        logits = classifier.logits(pixels).float()
    if len(rows := (~logits.sum(dim=1).isfinite()).nonzero()[:, 0]):
        logits[rows] = classifier.logits(pixels[rows])
    return logits
