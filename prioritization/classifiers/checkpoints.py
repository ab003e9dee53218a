"""Read a PyTorch checkpoint, running nothing from it.

Trainers save paths, enums, configs and objects of their own beside the weights. torch's restricted
reader is given an inert stand-in for each of their classes, so none is imported or called.
"""

import contextlib
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from prioritization.classifiers.formats import WITHOUT_CODE, pickle_contents
from prioritization.errors import InputError


class _StandIn:
    """Keeps what the object would have been made from."""

    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any) -> "_StandIn":
        made = super().__new__(cls)
        made.arguments = arguments
        return made

    def __setstate__(self, state: Any) -> None:
        self.state = state


# The restricted reader fills no subclass of these.
class _DictStandIn:
    def __new__(cls, *_: Any) -> Any:
        return OrderedDict()


class _ListStandIn:
    def __new__(cls, *_: Any) -> Any:
        return []


_STAND_INS: dict[type | None, type] = {dict: _DictStandIn, list: _ListStandIn, None: _StandIn}


def read_checkpoint(path: Path) -> Any:
    try:
        # An open file, as torch would otherwise choose its reader by the extension.
        with path.open("rb") as file:
            names = pickle_contents(file).names
            # What torch knows to be harmless, such as a tensor, it builds itself all the same.
            stand_ins: list[Any] = [(_STAND_INS[kind], name) for name, kind in names.items()]
            with torch.serialization.safe_globals(stand_ins):
                return torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # A damaged pickle can fail in any way.
        raise InputError(
            "This PyTorch file is damaged or cut short, or holds more than tensors and plain "
            f"values ({type(error).__name__}). {WITHOUT_CODE}"
        ) from error


def plain(value: Any, depth: int) -> Any:
    """With namespaces, OmegaConf's containers and NumPy's values as dicts, lists and names.

    `depth` is how many containers to look into.
    """
    if isinstance(value, _StandIn):
        value = _content(value)
    if depth and isinstance(value, Mapping):
        names = (_content(key) if isinstance(key, _StandIn) else key for key in value)
        pairs = zip(names, value.values(), strict=True)
        return {key: plain(x, depth - 1) for key, x in pairs if isinstance(key, str | int)}
    if depth and isinstance(value, list | tuple):
        return [plain(each, depth - 1) for each in value]
    return value


def _content(made: _StandIn) -> Any:
    match made.arguments, made.state:
        case _, {"_content": content} | {"_val": content}:  # OmegaConf
            return content
        case _, dict(attributes):
            return attributes
        case _, (_, _, _StandIn(), _, list(objects)):  # NumPy's arrays, and then its scalars
            return objects
        case _, (_, _, _StandIn(arguments=(str(code), *_)), _, bytes(data)):
            return _numpy_values(code, data)
        case (_StandIn(arguments=(str(code), *_)), bytes(data)), None:
            return next(iter(_numpy_values(code, data)), None)
    return None


def _numpy_values(code: str, data: bytes) -> list[Any]:
    """Only text and whole numbers can name classes and their places."""
    with contextlib.suppress(TypeError, ValueError, SystemError):
        if code[:1] in "Uiu" and code[1:].isdecimal():
            return list(np.frombuffer(data, code).tolist())
    return []
