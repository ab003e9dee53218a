"""The torch back end."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import nn

from prioritization.classifiers import one_output
from prioritization.classifiers.batches import in_batches, padded, tuned_batch_size
from prioritization.classifiers.layers import Chain
from prioritization.classifiers.neurons import Edit
from prioritization.classifiers.preprocessing import InputShape, normalisation, trial_pixels
from prioritization.classifiers.protocol import Classifier, Outputs
from prioritization.classifiers.spec import Spec
from prioritization.classifiers.torch_graph import read_nodes, run_with_activations
from prioritization.classifiers.torch_weights import with_edited_weights
from prioritization.errors import InputError


class _TwoLogits(nn.Module):
    def forward(self, logit: torch.Tensor) -> torch.Tensor:
        return torch.cat([logit * float(side) for side in one_output.SIDES], 1)


class TorchClassifier(Classifier):
    """Runs a module that maps NCHW images to logits.

    `module(normalise(pixels))` is differentiable. Changes made in place to the module's
    parameters show in `logits` and `forward`, but not in the averaged weights of `layers`.
    """

    backend = "torch"

    def __init__(
        self,
        module: nn.Module,
        input_shape: InputShape,
        spec: Spec,
        device: torch.device,
        warnings: Sequence[str] = (),
    ) -> None:
        if spec.layout == "NHWC":
            raise InputError('This architecture is NCHW. Remove "layout" from the spec.')
        self.input_shape, self.spec, self.device = input_shape, spec, device
        self.warnings, self.has_half = list(warnings), device.type == "cuda"
        self.module = module.eval().requires_grad_(False)
        module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.parameter_count = sum(parameter.numel() for parameter in module.parameters())
        self._gain, self._offset = (
            torch.from_numpy(values).to(device)
            for values in normalisation(spec, input_shape.channels)
        )

        example = self.normalise(torch.from_numpy(trial_pixels(input_shape, 1)))
        try:
            nodes, result = read_nodes(module, example)
        except (RuntimeError, ValueError, AssertionError) as error:
            raise InputError(
                f"The model does not run on images of {input_shape.height} x {input_shape.width} "
                f'pixels: {error}. Give the size it was trained on as "resize" in the spec.'
            ) from error
        self.class_count = result.shape[-1]
        self.batch_size = tuned_batch_size(max(math.prod(node.shape) for node in nodes), device)
        chain = Chain(nodes, result.name)
        self.candidates, self.layers = chain.candidates, chain.choose(spec)
        if self.class_count == 1:
            self.module = nn.Sequential(module, _TwoLogits())
            self.class_count, self.layers = 2, one_output.layers_for_two(self.layers)
            self.warnings.append(one_output.NO_SIGMOID)

    def normalise(self, pixels: torch.Tensor) -> torch.Tensor:
        """The module's input: float32 NCHW on its device, channels last in memory."""
        planes = pixels.to(self.device).permute(0, 3, 1, 2)
        if self.spec.channel_order == "BGR":
            planes = planes.flip(1)
        return torch.addcmul(self._offset, planes.float(), self._gain)

    @torch.no_grad()
    def logits(self, pixels: torch.Tensor) -> torch.Tensor:
        return self._logits(self.module, pixels)

    @torch.no_grad()
    def forward(self, pixels: torch.Tensor) -> Outputs:
        hidden = self.layers[:-1]
        logits, *pooled = self._run(lambda x: run_with_activations(self.module, x, hidden), pixels)
        return Outputs(logits, tuple(pooled))

    def edited(self, edit: Edit) -> Callable[[torch.Tensor], torch.Tensor]:
        return partial(self._logits, with_edited_weights(self.module, edit).requires_grad_(False))

    def _logits(self, module: nn.Module, pixels: torch.Tensor) -> torch.Tensor:
        return self._run(lambda batch: [module(batch)], pixels)[0]

    def _run(
        self, function: Callable[[torch.Tensor], Sequence[torch.Tensor]], pixels: torch.Tensor
    ) -> list[torch.Tensor]:
        def run(rows: slice) -> Sequence[torch.Tensor]:
            if self.device.type != "cuda":
                return function(self.normalise(pixels[rows]))
            batch = padded(pixels[rows].to(self.device), self.batch_size)
            return [values[: rows.stop - rows.start] for values in function(self.normalise(batch))]

        results = in_batches(self, len(pixels), run)
        return [torch.cat(parts) for parts in zip(*results, strict=True)]
