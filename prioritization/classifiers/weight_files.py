"""Read named tensors from safetensors or a PyTorch checkpoint, running nothing from the file."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import torch

from prioritization.classifiers.formats import WITHOUT_CODE, Format, check_allowed, model_format
from prioritization.classifiers.saved_classes import Classes, metadata_classes, saved_classes
from prioritization.errors import InputError

Tensors = dict[str, torch.Tensor]

# A weight in int8 is stored as its levels and its scales, under its name with these endings.
INT8_SUFFIX, SCALE_SUFFIX = "::int8", "::scale"

_USUAL_KEYS = ("state_dict", "model_state_dict", "model", "net")
_WRAPPERS = ("module", "_orig_mod")  # From DataParallel and torch.compile.
# Training scripts save their arguments and scores beside the weights.
_NUMPY_SCALAR = np.float64().__reduce__()[0]
_PLAIN_VALUES: list[Any] = [
    argparse.Namespace,
    np.dtype,
    *(type(np.dtype(code)) for code in ("f2", "f4", "f8", "i4", "i8", "?")),
    *((_NUMPY_SCALAR, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")),
]


class Weights(NamedTuple):
    tensors: Tensors
    classes: Classes = None


def read_weights(*paths: Path) -> Weights:
    """From one file or its shards: as floats, and named as in the bare network."""
    shards = [stored_weights(path) for path in paths]
    tensors = {name: x for shard in shards for name, x in shard.tensors.items()}
    return _usable(shards[0]._replace(tensors=tensors))


def weights_in(checkpoint: Any) -> Weights:
    """The state dict that a checkpoint is, or holds."""
    return _usable(_stored_in(checkpoint))


def stored_weights(path: Path) -> Weights:
    """As the file names and stores them."""
    kind = model_format(path)
    check_allowed(kind, allow_code=False)
    if kind is Format.STATE_DICT:
        return _stored_in(_read_checkpoint(path))
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            # Copies, so that the classifier outlives the file.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            return Weights(tensors, metadata_classes(file.metadata() or {}))
    except (safetensors.SafetensorError, RuntimeError, ValueError) as error:
        raise InputError(
            f"This safetensors file is damaged or cut short ({error}). Save or copy it again."
        ) from error


def _stored_in(checkpoint: Any) -> Weights:
    if _is_state_dict(checkpoint):
        return Weights(_detached(checkpoint))
    entries = checkpoint if isinstance(checkpoint, Mapping) else {}
    found = [key for key, value in entries.items() if _is_state_dict(value)]
    found = [key for key in found if key in _USUAL_KEYS] or found
    if len(found) != 1:
        fault = f"several state dicts ({', '.join(map(str, found))})" if found else "no state dict"
        raise InputError(
            f"The checkpoint holds {fault}. Save the one to test by itself, with "
            "torch.save(model.state_dict(), path)."
        )
    return Weights(_detached(entries[found[0]]), saved_classes(entries))


def _read_checkpoint(path: Path) -> Any:
    try:
        # An open file, as torch would otherwise choose its reader by the extension.
        with torch.serialization.safe_globals(_PLAIN_VALUES), path.open("rb") as file:
            return torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # A damaged pickle can fail in any way.
        raise InputError(
            "This PyTorch file is damaged or cut short, or holds more than tensors and plain "
            f"values ({type(error).__name__}). {WITHOUT_CODE}"
        ) from error


def _is_state_dict(value: Any) -> bool:
    return (
        isinstance(value, Mapping)
        and len(value) > 0
        and all(isinstance(name, str) and torch.is_tensor(x) for name, x in value.items())
    )


def _detached(tensors: Mapping[str, torch.Tensor]) -> Tensors:
    return {name: tensor.detach() for name, tensor in tensors.items()}


def _usable(weights: Weights) -> Weights:
    return weights._replace(tensors=_unwrapped(_dequantised(weights.tensors)))


def _dequantised(tensors: Tensors) -> Tensors:
    floats = dict(tensors)
    for name in (x.removesuffix(INT8_SUFFIX) for x in tensors if x.endswith(INT8_SUFFIX)):
        try:
            floats[name] = floats.pop(name + INT8_SUFFIX) * floats.pop(name + SCALE_SUFFIX)
        except (KeyError, RuntimeError) as error:
            raise InputError(
                f'The int8 weights "{name}" have no scales that fit them. Quantise the model again.'
            ) from error
    return floats


def _unwrapped(tensors: Tensors) -> Tensors:
    named = {
        ".".join(part for part in name.split(".") if part not in _WRAPPERS): tensor
        for name, tensor in tensors.items()
        if not name.endswith("num_batches_tracked")
    }
    # Lightning and other trainers hold the network as their attribute.
    for holder in ("model.", "net.", "timm_model."):
        if all(name.startswith(holder) for name in named):
            named = {name.removeprefix(holder): tensor for name, tensor in named.items()}
    return named
