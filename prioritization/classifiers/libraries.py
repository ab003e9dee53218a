"""Build an architecture of torchvision, timm or transformers, and give it a file's weights.

The first two are imported only for a model that `families` lacks.
"""

import importlib
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any

import torch
from torch import nn

from prioritization.classifiers.configs import Config, timm_sizes
from prioritization.classifiers.failures import as_input_error, from_extra
from prioritization.classifiers.families import catalogue
from prioritization.classifiers.spec import Spec
from prioritization.classifiers.state_dicts import fill
from prioritization.classifiers.weight_files import Tensors
from prioritization.errors import InputError

_USE_EXPORT = "Export the model with prioritization.export."
_SEPARATE_ENVIRONMENT = (
    "python3 -m venv .venv-timm && .venv-timm/bin/pip install -r requirements-timm.txt"
)
_HARMLESS_OPTION = re.compile(r"num_classes|in_chans|img_size|\w*drop\w*_rate")
# With or without an input transform, which their weights do not show.
_AMBIGUOUS = ("googlenet", "inception_v3")
# These make transformers fetch or run something other than its own layers.
_UNSAFE_KEYS = ("auto_map", "implementation", "kernel_config", "transformers_weights")


class _Logits(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.model(pixel_values=pixels).logits


def named_module(architecture: str, tensors: Tensors) -> tuple[nn.Module, Spec]:
    """For `timm:NAME` or `torchvision:NAME`, with the preprocessing that its library gives it."""
    if entry := catalogue.entry_of(architecture):
        return catalogue.build(architecture, tensors), entry.spec
    library, _, name = architecture.partition(":")
    with as_input_error(f"{architecture} cannot be built", _USE_EXPORT):
        if library == "timm":
            module = timm_module(name, tensors, {})
            usual = getattr(module, "pretrained_cfg", {})
            return module, Spec(**timm_sizes(usual), mean=usual["mean"], std=usual["std"])
        if name in _AMBIGUOUS:
            raise InputError(f"Weights do not show how {name} treats its input. {_USE_EXPORT}")
        models = _library("torchvision", architecture).models
        if name not in models.list_models(models):
            raise InputError(f'torchvision has no image classifier "{name}". Check its spelling.')
        preset = models.get_model_weights(name)["IMAGENET1K_V1"].transforms()
        own = Spec(resize=preset.resize_size[0], crop=preset.crop_size[0])
        module = _fitted(partial(models.get_model, name, weights=None), tensors, architecture)
        resample = preset.interpolation.value
        return module, replace(own, resample=resample, mean=preset.mean, std=preset.std)


def timm_module(name: str, tensors: Tensors, config: Config) -> nn.Module:
    architecture = f"timm:{name}"
    with as_input_error(f"{architecture} cannot be built", _USE_EXPORT):
        options = dict(config.get("model_args") or {})
        if config.get("global_pool"):
            options["global_pool"] = config["global_pool"]
        changes = _changes(name, options)
        if catalogue.entry_of(architecture) and not changes:
            return catalogue.build(architecture, tensors)

        title = f"{architecture} with its own {', '.join(changes)}" if changes else architecture
        models = _library("timm", title).models
        base, _, tag = name.partition(".")
        if not models.is_model(base):
            raise InputError(f'timm has no model "{base}". Check its spelling, or upgrade timm.')
        # Unlike create_model, an entry point takes no option that names a file to load.
        options |= {"pretrained": False, "pretrained_cfg": tag or None}
        build = partial(models.model_entrypoint(base), **options)
        return _fitted(build, tensors, architecture, channels_option="in_chans")


def _changes(name: str, options: Config) -> list[str]:
    """The options that change what timm's model computes, in ways that its weights may not show."""
    usual_pool = "token" if name.startswith(("vit", "deit")) else "avg"
    return [
        key
        for key, value in options.items()
        if not _HARMLESS_OPTION.fullmatch(key) and (key, value) != ("global_pool", usual_pool)
    ]


def _library(package: str, title: str) -> ModuleType:
    advice = (
        "Check the name, export the model with prioritization.export, or run the app from an "
        f"environment that has {package}. In the project's folder: {_SEPARATE_ENVIRONMENT}"
    )
    with as_input_error(f"{title} is not built in, and {package} cannot be imported", advice):
        return importlib.import_module(package)


def _fitted(
    build: Callable[..., nn.Module], tensors: Tensors, title: str, channels_option: str = ""
) -> nn.Module:
    """Fine-tuning changes the number of classes, and sometimes of channels: the weights tell."""
    module = build()
    shapes = [
        (wanted.shape, tensors[name].shape)
        for name, wanted in module.state_dict().items()
        if name in tensors and wanted.ndim == tensors[name].ndim > 1
    ]
    options = {}
    if shapes and shapes[-1][0][0] != shapes[-1][1][0]:
        options["num_classes"] = shapes[-1][1][0]
    if channels_option and any(usual[1] == 3 and found[1] == 1 for usual, found in shapes):
        options[channels_option] = 1
    module = build(**options) if options else module
    fill(module, tensors, title)
    return module


def transformers_module(config: Config, tensors: Tensors) -> nn.Module:
    transformers = from_extra("transformers", "hub")
    kind = config["model_type"]
    with as_input_error(f'The model of type "{kind}" cannot be built', _USE_EXPORT):
        if kind not in transformers.CONFIG_MAPPING:
            raise InputError(
                f'transformers has no model type "{kind}", and a repository\'s own code is never '
                f"run. {_USE_EXPORT}"
            )
        if config.get("quantization_config"):
            raise InputError("The model is quantised. Supply its float weights, or int8 ONNX.")
        settings = transformers.CONFIG_MAPPING[kind].from_dict(_without_code(config))
        classes = transformers.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING.get(type(settings), ())
        classes = classes if isinstance(classes, tuple) else (classes,)
        if not classes:
            raise InputError(f'A model of type "{kind}" is not an image classifier.')
        stated = (each for each in classes if each.__name__ in (settings.architectures or ()))
        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()
        model, report = next(stated, classes[0]).from_pretrained(
            None, config=settings, state_dict=tensors, dtype=torch.float32, output_loading_info=True
        )
    # transformers would draw missing weights at random.
    if missing := sorted(x for x in report["missing_keys"] if "num_batches_tracked" not in x):
        raise InputError(
            f"The weights lack {', '.join(missing[:3])}, so this is not a trained image "
            "classifier. Use a model that was fine-tuned for classification."
        )
    return _Logits(model)


def _without_code(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_code(x) for key, x in value.items() if not key.endswith(_UNSAFE_KEYS)}
