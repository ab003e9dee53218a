"""What every back end offers."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, NamedTuple, Protocol

import torch

from prioritization.classifiers.layers import Candidate, Layer
from prioritization.classifiers.neurons import Edit
from prioritization.classifiers.preprocessing import Images, InputShape, fit_images
from prioritization.classifiers.spec import Spec


class Outputs(NamedTuple):
    logits: torch.Tensor  # float32 (N, classes)
    # float32 (N, width), averaged over space, for each chosen layer but the last.
    activations: tuple[torch.Tensor, ...]


class Classifier(Protocol):
    """`pixels` are (N, height, width, channels) in RGB order from 0 to 255, uint8 or float.

    N is 1 or more; the back end runs `batch_size` of them at a time, and halves that when memory
    runs out.
    """

    backend: str
    device: torch.device
    spec: Spec
    input_shape: InputShape
    class_count: int
    parameter_count: int
    batch_size: int
    layers: tuple[Layer, ...]  # The last weighted layers, ending with the one that gives logits.
    warnings: list[str]
    assumed_keys: frozenset[str] = frozenset()  # Those in `spec` that are only the usual values.
    candidates: tuple[Candidate, ...] = ()  # What "layers" in the spec may name, first to last.
    normalises: bool = True  # False for a model that takes uint8 pixels as they are.
    ends_in_sigmoid: bool = False  # Over several outputs, as a multi-label model does.
    has_half: bool = False  # Whether scoring may run it in half precision. These methods never do.

    def logits(self, pixels: torch.Tensor) -> torch.Tensor:
        """The bare forward pass: float32 (N, classes)."""

    def forward(self, pixels: torch.Tensor) -> Outputs:
        """Logits and pooled activations, from one pass."""

    def edited(self, edit: Edit) -> Callable[[torch.Tensor], torch.Tensor]:
        """`logits` for a copy of the model with edited weights."""

    def preprocess(self, images: Images | torch.Tensor) -> torch.Tensor:
        """uint8 `pixels` from images of any size, grey or RGB. A tensor is `pixels` already."""
        if isinstance(images, torch.Tensor):
            return images
        return torch.from_numpy(fit_images(images, self.input_shape, self.spec))

    def describe(self) -> dict[str, Any]:
        """A summary in JSON types."""
        return {
            "backend": self.backend,
            "device": str(self.device),
            "input": asdict(self.input_shape),
            "class_count": self.class_count,
            "parameters": self.parameter_count,
            "layers": [
                {"name": layer.name, "kind": layer.kind, "width": layer.width}
                for layer in self.layers
            ],
            "candidates": [candidate._asdict() for candidate in self.candidates],
            "spec": self.spec.to_dict(),
            "warnings": list(self.warnings),
        }
