"""Run weights that come with no graph and no config, and say what had to be assumed."""

import contextlib
import json
from dataclasses import replace

import torch

from prioritization.classifiers import libraries
from prioritization.classifiers.families import catalogue
from prioritization.classifiers.preprocessing import resolve_shape
from prioritization.classifiers.presets import for_grey
from prioritization.classifiers.spec import ARCHITECTURES, Spec
from prioritization.classifiers.state_dicts import rebuild
from prioritization.classifiers.torch_backend import TorchClassifier
from prioritization.classifiers.torch_weights import input_channels
from prioritization.classifiers.weight_files import Tensors
from prioritization.errors import InputError

_NORMALISATION = {"scale", "mean", "std"}


def from_tensors(tensors: Tensors, spec: Spec, device: torch.device) -> TorchClassifier:
    if spec.architecture and spec.architecture not in ARCHITECTURES:
        return _as_library_model(spec.architecture, tensors, spec, device)
    names = [] if spec.architecture else catalogue.recognised(tensors)
    if len(names) > 1:
        raise InputError(
            f"These weights fit {' and '.join(names)}, which give different results. Name the one "
            'that you trained as "architecture" in the spec.'
        )
    if names and not names[0].startswith("torchvision:vgg"):
        return _as_library_model(names[0], tensors, spec, device)
    # The built-in vgg runs these too, with any dense layers, but knows no preprocessing.
    if names and not _NORMALISATION & spec.stated().keys():
        with contextlib.suppress(InputError):
            return _as_library_model(names[0], tensors, spec, device)
    module, input_shape, warnings = rebuild(tensors, spec)
    return TorchClassifier(module, input_shape, spec, device, warnings)


def _as_library_model(
    architecture: str, tensors: Tensors, given: Spec, device: torch.device
) -> TorchClassifier:
    module, usual = libraries.named_module(architecture, tensors)
    channels = input_channels(module)
    if _NORMALISATION & given.stated().keys():  # Its keys make sense only together.
        usual = Spec(resize=usual.resize, crop=usual.crop, resample=usual.resample)
    elif channels == 1:
        usual = replace(usual, mean=for_grey(usual.mean), std=for_grey(usual.std))
    spec = given.over(replace(usual, architecture=architecture))
    classifier = TorchClassifier(module, resolve_shape(spec, channels, None), spec, device)
    assumed = {key: x for key, x in spec.stated().items() if key not in given.stated()}
    classifier.assumed_keys = frozenset(assumed)
    if assumed.keys() & {"architecture", "mean"}:
        classifier.warnings.append(
            f"Weights do not show everything about a model, so it runs as {architecture} usually "
            f"does: {json.dumps(assumed)[1:-1]}. If yours was built or trained otherwise, correct "
            "these keys in the spec."
        )
    return classifier
