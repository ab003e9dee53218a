"""Read named tensors from safetensors or a PyTorch checkpoint, running nothing from the file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import torch

from prioritization.classifiers.checkpoints import plain, read_checkpoint
from prioritization.classifiers.formats import Format, check_allowed, model_format
from prioritization.classifiers.saved_classes import (
    CLASS_KEYS,
    Classes,
    metadata_classes,
    saved_classes,
)
from prioritization.classifiers.trainer_state import loss_warnings, unwrapped, without_trainer_state
from prioritization.errors import InputError

Tensors = dict[str, torch.Tensor]

# A weight in int8 is stored as its levels and its scales, under its name with these endings.
INT8_SUFFIX, SCALE_SUFFIX = "::int8", "::scale"

_USUAL_KEYS = ("state_dict", "model_state_dict", "model", "net")


class Weights(NamedTuple):
    tensors: Tensors
    classes: Classes = None
    warnings: tuple[str, ...] = ()


def read_weights(*shards: Path) -> Weights:
    """As floats, and named as in the bare network."""
    return _usable(stored_weights(*shards))


def weights_in(checkpoint: Any) -> Weights:
    """The state dict that a checkpoint is, or holds."""
    return _usable(_network([_stored_in(checkpoint)]))


def stored_weights(*shards: Path) -> Weights:
    """The network's tensors, as the files name and store them."""
    return _network([_read_file(path) for path in shards])


def _network(shards: list[Weights]) -> Weights:
    tensors = {name: x for shard in shards for name, x in shard.tensors.items()}
    return Weights(without_trainer_state(tensors), shards[0].classes, loss_warnings(tensors))


def _read_file(path: Path) -> Weights:
    kind = model_format(path)
    check_allowed(kind, allow_code=False)
    if kind is Format.STATE_DICT:
        return _stored_in(read_checkpoint(path))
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
    return Weights(_detached(entries[found[0]]), _classes_in(entries))


def _classes_in(entries: Mapping[Any, Any]) -> Classes:
    """Among the checkpoint's entries, or the arguments that Lightning saved for its module."""
    for place in (entries, plain(entries.get("hyper_parameters"), depth=0)):
        lists = {key: place.get(key) for key in CLASS_KEYS} if isinstance(place, Mapping) else {}
        if classes := saved_classes(plain(lists, depth=2)):
            return classes
    return None


def _is_state_dict(value: Any) -> bool:
    """A metric's state may be a list."""
    return (
        isinstance(value, Mapping)
        and any(map(torch.is_tensor, value.values()))
        and all(
            isinstance(name, str) and (torch.is_tensor(x) or ("." in name and isinstance(x, list)))
            for name, x in value.items()
        )
    )


def _detached(tensors: Mapping[str, Any]) -> Tensors:
    return {name: x.detach() for name, x in tensors.items() if torch.is_tensor(x)}


def _usable(weights: Weights) -> Weights:
    return weights._replace(tensors=unwrapped(_dequantised(weights.tensors)))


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
