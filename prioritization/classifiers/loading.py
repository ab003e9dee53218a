"""Open a model as a classifier, or say why it cannot be one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from prioritization.classifiers import configs, folders, hub, libraries
from prioritization.classifiers.code_files import open_with_code
from prioritization.classifiers.contradictions import contradictions, mixed_units
from prioritization.classifiers.devices import choose_device
from prioritization.classifiers.formats import Format, check_allowed, model_format
from prioritization.classifiers.hub_names import means_hub
from prioritization.classifiers.onnx_backend import OnnxClassifier
from prioritization.classifiers.onnx_file import embedded_spec, read_onnx
from prioritization.classifiers.preprocessing import resolve_shape, trial_pixels
from prioritization.classifiers.protocol import Classifier
from prioritization.classifiers.spec import ARCHITECTURES, Spec
from prioritization.classifiers.state_dicts import rebuild
from prioritization.classifiers.torch_backend import TorchClassifier
from prioritization.classifiers.torch_weights import input_channels
from prioritization.classifiers.weight_files import Tensors, Weights, read_weights
from prioritization.errors import InputError


def load_classifier(
    source: Path | str,
    spec: Spec | None = None,
    *,
    device: str | None = None,
    allow_code: bool = False,
) -> Classifier:
    """Load a file, a folder, or a Hub name or address, and try it on a few images.

    Only a `str` that names no file is looked for on the Hub. The classifier's `spec` is the given
    one, completed from the model's own. `allow_code` opens formats that can run code: use it only
    on files that you trust.

    An ONNX model may read external data from anywhere in its folder, so give each upload a folder
    of its own. `device` is "cpu", "cuda" or "cuda:N"; the default is CUDA where torch finds it.
    """
    path, spec, target = Path(source), spec or Spec(), choose_device(device)
    if isinstance(source, str) and means_hub(source) and not path.exists():
        path = hub.download(source)[0].parent
    if spec.layers:
        spec = replace(spec, layer_count=max(spec.layer_count, len(spec.layers)))
    classifier = _open(path, spec, target, allow_code)
    _check_classes(classifier)
    _check_numbers(classifier)
    classifier.warnings += mixed_units(classifier.spec)
    if len(classifier.layers) <= spec.output_layers:
        classifier.warnings.append(
            f"ActGraph needs {spec.output_layers + 1} consecutive weighted layers at the end of "
            f"the model and found {len(classifier.layers)}, so ranking uses the other signals."
        )
    return classifier


def _open(path: Path, spec: Spec, device: torch.device, allow_code: bool = False) -> Classifier:
    kind = model_format(path)
    check_allowed(kind, allow_code=allow_code)
    if kind is Format.ZIPPED_FOLDER:
        with folders.unpacked(path) as folder:
            return _from_folder(folder, spec, device)
    if kind is Format.FOLDER:
        return _from_folder(path, spec, device)
    if kind.carries_code:
        content = open_with_code(path, kind, spec)
    else:
        content = read_onnx(path) if kind is Format.ONNX else read_weights(path)
    if isinstance(content, onnx.ModelProto):
        return _from_onnx(content, spec, device)
    return _from_weights(content, spec, device)


def _from_folder(folder: Path, spec: Spec, device: torch.device) -> Classifier:
    """Nothing in a folder may carry code, as `model_format` does not look inside."""
    files = folders.weight_files(folder)
    home = files[0].parent
    if home.name == "onnx" and home != folder and not (home / "config.json").exists():
        home = home.parent  # Where Hub repositories keep their exports.
    config = configs.read_config(home)
    own, warnings = configs.stated_spec(home, config) if config else (Spec(), [])
    warnings += contradictions(spec, own)
    if not config and (unread := next(home.glob("[!.]*.json"), None)):
        warnings.append(
            f"{unread.name}, beside the model, was not read. If it is a spec, give it as the spec."
        )
    spec = spec.over(own)

    if files[0].suffix == ".onnx":
        classifier = _from_onnx(read_onnx(files[0]), spec, device)
    else:
        weights = read_weights(*files)
        tensors = weights.tensors
        if not config:
            classifier = _from_weights(weights, spec, device)
        elif configs.is_timm(config):
            module = libraries.timm_module(str(config["architecture"]), tensors, config)
            classifier = _from_module(module, spec, device)
        else:
            classifier = _from_module(libraries.transformers_module(config, tensors), spec, device)
    classifier.warnings += warnings
    return classifier


def _from_onnx(model: onnx.ModelProto, spec: Spec, device: torch.device) -> Classifier:
    own = embedded_spec(model)
    try:
        with np.errstate(all="ignore"):  # NaN weights get their own message.
            classifier = OnnxClassifier(model, spec.over(own), device)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        # Damaged bytes can still parse, into a graph that breaks any rule of the format.
        raise InputError(
            f"This ONNX graph is malformed ({type(error).__name__}: {error}). Export it again, "
            "and check it with onnx.checker.check_model."
        ) from error
    classifier.warnings += contradictions(spec, own)
    return classifier


def _from_weights(weights: Weights, spec: Spec, device: torch.device) -> Classifier:
    own = Spec(classes=weights.classes)
    classifier = _from_tensors(weights.tensors, spec.over(own), device)
    classifier.warnings += contradictions(spec, own)
    return classifier


def _from_tensors(tensors: Tensors, spec: Spec, device: torch.device) -> Classifier:
    if spec.architecture is None or spec.architecture in ARCHITECTURES:
        module, input_shape, warnings = rebuild(tensors, spec)
        return TorchClassifier(module, input_shape, spec, device, warnings)
    module, own = libraries.named_module(spec.architecture, tensors)
    classifier = _from_module(module, spec.over(own), device)
    if not {"scale", "mean", "std"} & spec.stated().keys():
        classifier.warnings.append(
            'The spec has no "mean" or "std", so the model is given pixels from 0 to 1. Most '
            f"{spec.architecture} models were trained with ImageNet's: check the presets."
        )
    return classifier


def _from_module(module: nn.Module, spec: Spec, device: torch.device) -> Classifier:
    return TorchClassifier(module, resolve_shape(spec, input_channels(module), None), spec, device)


def _check_classes(classifier: Classifier) -> None:
    count, names = classifier.class_count, classifier.spec.classes
    if names is not None and len(names) != count:
        raise InputError(
            f"The model has {count} outputs, but {len(names)} classes are named. List one class "
            'for each output, in the model\'s order, as "classes" in the spec.'
        )


@np.errstate(all="ignore")
def _check_numbers(classifier: Classifier) -> None:
    logits, activations = classifier.forward(
        torch.from_numpy(trial_pixels(classifier.input_shape, 3))
    )
    outputs_finite = all(values.isfinite().all() for values in (logits, *activations))
    if not outputs_finite or not all(np.isfinite(x.weight).all() for x in classifier.layers):
        raise InputError(
            "The model gives NaN or infinite values on a trial image. Check that its training did "
            'not diverge, and check "scale", "mean" and "std" in the spec.'
        )
