"""Open a model as a classifier, or say why it cannot be one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from prioritization.classifiers import configs, folders, hub, libraries
from prioritization.classifiers.bare_weights import from_tensors
from prioritization.classifiers.code_files import open_with_code
from prioritization.classifiers.contradictions import mixed_units
from prioritization.classifiers.devices import choose_device
from prioritization.classifiers.formats import Format, check_allowed, model_format
from prioritization.classifiers.hub_names import means_hub
from prioritization.classifiers.label_files import classes_anywhere
from prioritization.classifiers.multi_label import FIGURES_DO_NOT_APPLY, MultiLabelModel
from prioritization.classifiers.onnx_backend import OnnxClassifier
from prioritization.classifiers.onnx_file import embedded_spec, read_onnx
from prioritization.classifiers.onnx_ml import remove_zipmaps
from prioritization.classifiers.own_specs import OwnSpecs, StatedSpec
from prioritization.classifiers.preprocessing import resolve_shape, trial_pixels
from prioritization.classifiers.protocol import Classifier
from prioritization.classifiers.side_files import read_files_beside
from prioritization.classifiers.spec import Spec
from prioritization.classifiers.torch_backend import TorchClassifier
from prioritization.classifiers.torch_weights import input_channels
from prioritization.classifiers.weight_files import Weights, read_weights
from prioritization.errors import InputError


def load_classifier(
    source: Path | str,
    spec: Spec | None = None,
    *,
    device: str | None = None,
    allow_code: bool = False,
    spec_is_complete: bool = False,
) -> Classifier:
    """Load a file, a folder, or a Hub name or address, and try it on a few images.

    Only a `str` that names no file is looked for on the Hub. The classifier's `spec` is the given
    one, completed from the model's own. `allow_code` opens formats that can run code: use it only
    on files that you trust. With `spec_is_complete`, nothing that the model says of itself is
    read, so an earlier classifier's `spec` gives the same predictions again.

    An ONNX model may read external data from anywhere in its folder, so give each upload a folder
    of its own. `device` is "cpu", "cuda" or "cuda:N"; the default is CUDA where torch finds it.
    """
    path, spec, target = Path(source), spec or Spec(), choose_device(device)
    if isinstance(source, str) and means_hub(source) and not path.exists():
        path = hub.download(source)[0].parent
    if spec.layers:
        spec = replace(spec, layer_count=max(spec.layer_count, len(spec.layers)))
    specs = OwnSpecs(spec, ignored=spec_is_complete)
    classifier = _open(path, specs, target, allow_code)
    if not spec_is_complete:
        _check_single_label(classifier, spec)
    _check_classes(classifier)
    _check_numbers(classifier)
    classifier.warnings += specs.warnings + mixed_units(classifier.spec)
    if len(classifier.layers) <= spec.output_layers:
        classifier.warnings.append(
            f"ActGraph needs {spec.output_layers + 1} consecutive weighted layers at the end of "
            f"the model and found {len(classifier.layers)}, so ranking uses the other signals."
        )
    return classifier


def _open(path: Path, specs: OwnSpecs, device: torch.device, allow_code: bool) -> Classifier:
    kind = model_format(path)
    check_allowed(kind, allow_code=allow_code)
    if kind is Format.ZIPPED_FOLDER:
        with folders.unpacked(path) as folder:
            return _from_folder(folder, specs, device)
    if kind is Format.FOLDER:
        return _from_folder(path, specs, device)
    if kind.carries_code:
        content = open_with_code(path, kind, specs.spec)
    else:
        content = read_onnx(path) if kind is Format.ONNX else read_weights(path)
    specs.read(lambda: _stated_in(content))
    return _from_content(content, specs.spec, device)


def _from_folder(folder: Path, specs: OwnSpecs, device: torch.device) -> Classifier:
    """Nothing in a folder may carry code, as `model_format` does not look inside."""
    files = folders.weight_files(folder)
    home = files[0].parent
    if home.name == "onnx" and home != folder and not (home / "config.json").exists():
        home = home.parent  # Where Hub repositories keep their exports.
    config = configs.read_config(home)
    content = read_onnx(files[0]) if files[0].suffix == ".onnx" else read_weights(*files)
    specs.read(lambda: configs.stated_spec(home))
    specs.read(lambda: _stated_in(content))
    read_files_beside(home, folder, specs)

    if isinstance(content, onnx.ModelProto) or not config:
        classifier = _from_content(content, specs.spec, device)
    elif configs.is_timm(config):
        module = libraries.timm_module(str(config["architecture"]), content.tensors, config)
        classifier = _from_module(module, specs.spec, device)
    else:
        module = libraries.transformers_module(config, content.tensors)
        classifier = _from_module(module, specs.spec, device)
    if classifier.spec.classes is None:
        count = classifier.class_count
        specs.read(lambda: StatedSpec(Spec(classes=classes_anywhere(folder, count)), []))
        classifier.spec = replace(classifier.spec, classes=specs.spec.classes)
    return classifier


def _stated_in(content: onnx.ModelProto | Weights) -> StatedSpec:
    if isinstance(content, Weights):
        return StatedSpec(Spec(classes=content.classes), list(content.warnings))
    with _as_malformed():
        return embedded_spec(content)


def _from_content(
    content: onnx.ModelProto | Weights, spec: Spec, device: torch.device
) -> Classifier:
    if isinstance(content, Weights):
        return from_tensors(content.tensors, spec, device)
    with _as_malformed(), np.errstate(all="ignore"):  # NaN weights get their own message.
        remove_zipmaps(content)
        return OnnxClassifier(content, spec, device)


@contextmanager
def _as_malformed() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        # Damaged bytes can still parse, into a graph that breaks any rule of the format.
        raise InputError(
            f"This ONNX graph is malformed ({type(error).__name__}: {error}). Export it again, "
            "and check it with onnx.checker.check_model."
        ) from error


def _from_module(module: nn.Module, spec: Spec, device: torch.device) -> Classifier:
    return TorchClassifier(module, resolve_shape(spec, input_channels(module), None), spec, device)


def _check_single_label(classifier: Classifier, given: Spec) -> None:
    if given.single_label is False:
        classifier.warnings.append(FIGURES_DO_NOT_APPLY)
    elif classifier.spec.single_label is False:
        raise MultiLabelModel.because("its own files say so")
    elif classifier.ends_in_sigmoid and not classifier.spec.single_label:
        raise MultiLabelModel.because(f"it ends in a sigmoid over {classifier.class_count} outputs")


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
