"""The ONNX Runtime back end."""

import math
from collections.abc import Callable

import numpy as np
import onnx
import torch

from prioritization.classifiers import one_output
from prioritization.classifiers.batches import in_batches, tuned_batch_size
from prioritization.classifiers.layers import Chain
from prioritization.classifiers.neurons import Edit
from prioritization.classifiers.onnx_edits import with_activations, with_free_batch, with_outputs
from prioritization.classifiers.onnx_graph import OnnxGraph
from prioritization.classifiers.onnx_input import read_input
from prioritization.classifiers.onnx_session import Session, cuda_provider_installed
from prioritization.classifiers.onnx_weights import with_edited_weights
from prioritization.classifiers.preprocessing import trial_pixels
from prioritization.classifiers.protocol import Classifier, Outputs
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError

_TRIAL_IMAGES = 3
UNUSED_GPU_WARNING = (
    "This machine has a GPU, but ONNX Runtime runs the model on the CPU. Install "
    "onnxruntime-gpu instead of onnxruntime, for the CUDA version that torch uses."
)


class OnnxClassifier(Classifier):
    """`bare_model` is the graph from what `input` feeds it to the scores behind `logits`."""

    backend = "onnx"

    def __init__(self, model: onnx.ModelProto, spec: Spec, device: torch.device) -> None:
        self.input = read_input(model, spec)
        self.spec, self.input_shape = spec, self.input.shape
        self.warnings = list(self.input.warnings)
        self.normalises = self.input.dtype is not np.uint8
        self.parameter_count = sum(math.prod(tensor.dims) for tensor in model.graph.initializer)

        own_batch = self.input.fixed_batch or 1
        graph = OnnxGraph(model, self.input.feed(trial_pixels(self.input_shape, own_batch)))
        scores = graph.scores(spec)
        logits = graph.logits(scores)
        self.class_count = math.prod(graph.shapes[logits]) // own_batch
        chain = Chain(graph.nodes(), logits)
        self.candidates, self.layers = chain.candidates, chain.choose(spec)

        # First run the model at its own batch size, to have results to check larger ones against.
        wanted = device if cuda_provider_installed() else torch.device("cpu")
        self.batch_size = self._fixed_batch = own_batch
        self._gpu_batch = 1
        self._tapped = Session(with_activations(model, logits, self.layers[:-1]), wanted)
        self.device = self._tapped.device
        trial = trial_pixels(self.input_shape, _TRIAL_IMAGES)
        expected = self._run(self._tapped, trial)
        self._gives_probabilities = logits == scores and _are_probabilities(expected[0])
        if self.class_count > 1 and not self._gives_probabilities:
            self.ends_in_sigmoid = graph.ends_in_sigmoid(logits)
        if self.class_count == 1:
            self._gives_probabilities &= not graph.is_weighted_sum(scores)
            self.class_count, self.layers = 2, one_output.layers_for_two(self.layers)
            if logits == scores and not self._gives_probabilities:
                self.warnings.append(one_output.NO_SIGMOID)

        free = with_free_batch(model, graph.shapes) if self.input.fixed_batch else model
        if session := self._batched_session(free, logits, trial, expected):
            model, self._tapped, self._fixed_batch = free, session, 0
            largest = max(map(math.prod, graph.shapes.values())) // own_batch
            self.batch_size = tuned_batch_size(largest, self.device)
        # A session runs its whole graph, so the bare pass has its own, without the pooling.
        self.bare_model = with_outputs(model, [logits])
        self._bare = Session(self.bare_model, self.device)

        if device.type == "cuda" and self.device.type != "cuda":
            self.warnings.append(UNUSED_GPU_WARNING)

    def logits(self, pixels: torch.Tensor) -> torch.Tensor:
        return self._outputs(self._bare, pixels).logits

    def forward(self, pixels: torch.Tensor) -> Outputs:
        return self._outputs(self._tapped, pixels)

    def edited(self, edit: Edit) -> Callable[[torch.Tensor], torch.Tensor]:
        session = Session(with_edited_weights(self.bare_model, edit), self.device)
        return lambda pixels: self._outputs(session, pixels).logits

    def _outputs(self, session: Session, pixels: torch.Tensor) -> Outputs:
        scores, *activations = self._run(session, pixels.detach().cpu().numpy())
        if scores.shape[1] == 1:
            probabilities = self._gives_probabilities
            scores = np.hstack([1 - scores, scores]) if probabilities else scores * one_output.SIDES
        if self._gives_probabilities:
            scores = np.log(np.maximum(scores, np.finfo(np.float32).tiny))
        return Outputs(
            torch.from_numpy(scores).to(self.device),
            tuple(torch.from_numpy(values).to(self.device) for values in activations),
        )

    def _run(self, session: Session, pixels: np.ndarray) -> list[np.ndarray]:
        def run(rows: slice) -> list[np.ndarray]:
            batch = pixels[rows]
            if len(batch) < (length := self._padded_length(len(batch))):
                batch = np.resize(batch, (length, *batch.shape[1:]))
            outputs = session.run(self.input.feed(batch))
            return [values.reshape(len(batch), -1)[: rows.stop - rows.start] for values in outputs]

        results = in_batches(self, len(pixels), run)
        return [np.concatenate(parts, dtype=np.float32) for parts in zip(*results, strict=True)]

    def _padded_length(self, images: int) -> int:
        """On CUDA, ONNX Runtime tunes its convolutions again whenever the input's shape changes.

        So batches are filled up to one length, which grows only when a longer one comes.
        """
        if self._fixed_batch or self.device.type != "cuda":
            return self._fixed_batch or images
        self._gpu_batch = max(self._gpu_batch, 1 << (images - 1).bit_length())
        return min(self._gpu_batch, self.batch_size)

    def _batched_session(
        self, model: onnx.ModelProto, logits: str, trial: np.ndarray, expected: list[np.ndarray]
    ) -> Session | None:
        """A session for any batch size, unless an image's result would depend on its batch."""
        try:
            session = self._tapped
            if self.input.fixed_batch:
                session = Session(with_activations(model, logits, self.layers[:-1]), self.device)
            outputs = session.run(self.input.feed(trial))
        except InputError:
            return None
        # Kernels differ with the batch size, most of all in half precision and on a GPU.
        is_exact = self.device.type == "cpu" and self.input.dtype is not np.float16
        for found, wanted in zip(outputs, expected, strict=True):
            tolerance = (1e-4 if is_exact else 1e-2) * np.abs(wanted).max()
            if found.size != wanted.size or not np.all(
                np.abs(found.reshape(wanted.shape) - wanted) <= tolerance
            ):
                return None
        return session


def _are_probabilities(scores: np.ndarray) -> bool:
    """For a softmax that the graph spells out. Log-probabilities are valid logits as they are."""
    if scores.shape[1] == 1:
        return bool(scores.min() >= 0 and scores.max() <= 1)
    return bool(scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=0.02))
