"""A loaded classifier as a subject, whose input is an image's pixels."""

from dataclasses import replace

import numpy as np
import onnx
import torch

from prioritization.classifiers import one_output
from prioritization.classifiers.conversion import to_onnx
from prioritization.classifiers.onnx_backend import OnnxClassifier
from prioritization.classifiers.onnx_edits import with_free_batch
from prioritization.classifiers.onnx_graph import OnnxGraph
from prioritization.classifiers.preprocessing import normalisation, trial_pixels
from prioritization.classifiers.protocol import Classifier
from prioritization.classifiers.torch_backend import TorchClassifier
from prioritization.errors import InputError
from prioritization.robustness.reading.indices import positions
from prioritization.robustness.reading.obstacles import check_size
from prioritization.robustness.reading.subjects import AGREEMENT, Wiring, completed
from prioritization.robustness.subject import Subject

_TRIAL_IMAGES = 6
_AGREEMENT_ON_GPU = 1e-3  # TF32 is off, but Winograd and FFT convolutions round more than sums do.


def read_classifier(classifier: Classifier) -> Subject:
    """The input is flattened `pixels` (height, width, channels; RGB; 0 to 255), after resize and
    crop. The outputs are `classifier.logits`."""
    shape = classifier.input_shape
    images = (-1, shape.height, shape.width, shape.channels)

    def run(inputs: np.ndarray) -> np.ndarray:
        pixels = torch.from_numpy(np.array(inputs, np.float32)).reshape(images)
        return classifier.logits(pixels).cpu().numpy()

    subject = Subject(shape.size, classifier.class_count, run, None)
    trials = trial_pixels(shape, _TRIAL_IMAGES)
    if isinstance(classifier, TorchClassifier):
        module, normalise = classifier.module, classifier.normalise
        subject = replace(
            subject, differentiable=lambda x: module(normalise(x.reshape(images))).cpu()
        )
        try:
            check_size(classifier.parameter_count)
            model = to_onnx(module, normalise(torch.from_numpy(trials[:1])))
        except InputError as error:
            return replace(subject, obstacle=str(error))
        wiring = _wiring(classifier, (shape.channels, shape.height, shape.width))
    elif isinstance(classifier, OnnxClassifier):
        model, wiring = _from_onnx(classifier, trials)
    else:
        return replace(subject, obstacle=f"The verifier cannot read a {classifier.backend} model.")
    agreement = AGREEMENT if classifier.device.type == "cpu" else _AGREEMENT_ON_GPU
    rows = trials.reshape(len(trials), -1).astype(np.float32)
    return completed(subject, model, wiring, rows, agreement)


def _from_onnx(classifier: OnnxClassifier, trials: np.ndarray) -> tuple[onnx.ModelProto, Wiring]:
    model, given = classifier.bare_model, classifier.input
    batch = given.fixed_batch or 1
    feed = given.feed(np.resize(trials, (batch, *trials.shape[1:])))
    shapes = OnnxGraph(model, feed).shapes
    wiring = _wiring(classifier, given.dims, given.channels_last)
    if np.prod(shapes[model.graph.output[0].name]) == batch:
        wiring = replace(wiring, sides=one_output.SIDES)
    return with_free_batch(model, shapes) if batch > 1 else model, wiring


def _wiring(classifier: Classifier, dims: tuple[int, ...], channels_last: bool = False) -> Wiring:
    shape = classifier.input_shape
    planes = positions((shape.height, shape.width, shape.channels)).transpose(2, 0, 1)
    if classifier.spec.channel_order == "BGR":
        planes = planes[::-1]

    def laid_out(values: np.ndarray) -> np.ndarray:
        values = np.broadcast_to(values, planes.shape)
        return (values.transpose(1, 2, 0) if channels_last else values).reshape(1, *dims)

    if not classifier.normalises:
        return Wiring(laid_out(planes))
    gain, offset = normalisation(classifier.spec, shape.channels)
    return Wiring(laid_out(planes), laid_out(gain), laid_out(offset))
