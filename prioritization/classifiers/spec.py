"""What a model file does not say about itself: classes, preprocessing and layer options.

The web process imports this module, so it must not import torch or onnx.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from prioritization.characters import UNSTORABLE
from prioritization.errors import InputError

ARCHITECTURES: tuple[str, ...] = ("lenet5", "mlp", "cifar_resnet", "vgg")
AGGREGATIONS: tuple[str, ...] = ("sum", "max", "mean")
RESAMPLING: tuple[str, ...] = ("bilinear", "bicubic", "nearest", "lanczos", "box", "hamming")

MAX_SIDE = 4096
_MAX_LAYERS = 64
_MAX_MUTANTS = 1000
_NAMES_SHOWN = 10
_LIBRARY_ARCHITECTURE = re.compile(r"(timm|torchvision):\w+(\.[\w-]+)?")


class _Unstated:
    """Marks a default that nobody asked for, which gives way to what a model says of itself."""


class _UnstatedNumber(_Unstated, float): ...


class _UnstatedNumbers(_Unstated, tuple[float, ...]): ...


class _UnstatedText(_Unstated, str): ...


_BYTE, _RGB = _UnstatedNumber(255), _UnstatedText("RGB")
_ZERO, _ONE = _UnstatedNumbers([0.0]), _UnstatedNumbers([1.0])


@dataclass(frozen=True)
class Spec:
    """The model sees `(pixel / scale - mean) / std`. docs/models.md describes every key."""

    classes: tuple[str, ...] | None = None
    single_label: bool | None = None
    scale: float = _BYTE
    mean: tuple[float, ...] = _ZERO
    std: tuple[float, ...] = _ONE
    resize: int | tuple[int, int] | None = None
    crop: tuple[int, int] | None = None
    resample: str | None = None
    crop_rounding: str | None = None
    channel_order: str = _RGB
    layout: str | None = None
    architecture: str | None = None
    output: str | None = None
    layers: tuple[str, ...] | None = None
    layer_count: int = 4
    output_layers: int = 2
    aggregation: str = "sum"
    input_mutants: int = 10
    model_mutants: int = 10

    def __post_init__(self) -> None:
        # Checking here covers the constructor and dataclasses.replace, as well as parse.
        for field in fields(self):
            value = getattr(self, field.name)
            is_stated = _is_stated(value)
            value = _READERS[field.name](field.name, value) if is_stated else field.default
            object.__setattr__(self, field.name, value)
        if self.output_layers >= self.layer_count:
            raise InputError(
                'In the spec, "output_layers" must be less than "layer_count": '
                "a layer's features come from the layer before it."
            )

    @classmethod
    def parse(cls, source: str | bytes | Mapping[str, Any] | None) -> "Spec":
        """Read JSON text or a mapping. Nothing, or blank text, gives the defaults."""
        if source is None or (isinstance(source, str | bytes) and not source.strip()):
            return cls()
        values = _read_json(source) if isinstance(source, str | bytes) else source
        if not isinstance(values, Mapping):
            raise InputError('The spec must be a JSON object, such as {"mean": 0.5, "std": 0.25}.')
        if unknown := [key for key in values if key not in _READERS]:
            raise InputError(
                f"The spec has keys that are not known: {_listed(unknown)}. "
                f"Use only {', '.join(_READERS)}."
            )
        return cls(**values)

    def to_dict(self) -> dict[str, Any]:
        """The keys that have a value, as JSON types."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return json.loads(json.dumps({key: x for key, x in values.items() if x is not None}))

    def stated(self) -> dict[str, Any]:
        """`to_dict` without the defaults, so that a model's own spec can still supply them."""
        plain = {x.name: x.default for x in fields(self) if _is_stated(x.default)}
        return {
            key: value
            for key, value in self.to_dict().items()
            if _is_stated(getattr(self, key)) and value != plain.get(key)
        }

    def over(self, own: "Spec") -> "Spec":
        """This spec, with what it leaves out taken from a model's own."""
        if self.resize or self.crop:  # The two make sense only together.
            own = replace(own, resize=None, crop=None)
        return Spec(**own.stated() | self.stated())


def are_placeholders(classes: Sequence[str]) -> bool:
    """transformers calls the outputs LABEL_0, LABEL_1, ... where nobody named them."""
    return all(re.fullmatch(r"LABEL_\d+", str(name)) for name in classes)


def _is_stated(value: Any) -> bool:
    return value is not None and not isinstance(value, _Unstated)


def _read_json(source: str | bytes) -> Any:
    text = source.removeprefix("\ufeff") if isinstance(source, str) else source
    try:
        return json.loads(text, object_pairs_hook=_refuse_repeated_keys)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"The spec is not valid JSON: {error}. Correct it and retry.") from error


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := _repeated([key for key, _ in pairs]):
        raise InputError(f"The spec gives {repeated} more than once. Keep one.")
    return dict(pairs)


def _repeated(names: list[str]) -> str:
    return _listed([name for name, count in Counter(names).items() if count > 1])


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(_quote, names[:_NAMES_SHOWN])) + more


def _quote(value: Any) -> str:
    text = json.dumps(value, default=repr)
    return text if len(text) <= 60 else text[:57] + "..."


def _refusal(key: str, wanted: str, value: Any) -> InputError:
    return InputError(f'In the spec, "{key}" must be {wanted}, not {_quote(value)}.')


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e30


def _is_whole(value: Any, limit: int) -> bool:
    return _is_number(value) and value == math.floor(value) and 1 <= value <= limit


def _classes(key: str, value: Any) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or len(value) < 2:
        raise _refusal(key, "a list of two or more names, in the order of the outputs", value)
    for name in value:
        if type(name) is not int and not (isinstance(name, str) and name.strip()):
            raise _refusal(key, "a list of names, each a text that is not blank", name)
    names = [_name(key, str(name)) for name in value]
    if repeated := _repeated(names):
        raise InputError(f'In the spec, "{key}" repeats {repeated}. Give each its own name.')
    return tuple(names)


def _truth(key: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise _refusal(key, "true or false", value)
    return value


def _scale(key: str, value: Any) -> float:
    if not _is_number(value) or value <= 0:
        raise _refusal(key, "a number above 0", value)
    return float(value)


def _per_channel(key: str, value: Any) -> tuple[float, ...]:
    numbers = value if isinstance(value, list | tuple) else [value]
    if len(numbers) not in (1, 3) or not all(map(_is_number, numbers)):
        raise _refusal(key, "one number, or a list of one for each of three channels", value)
    return tuple(map(float, numbers))


def _std(key: str, value: Any) -> tuple[float, ...]:
    numbers = _per_channel(key, value)
    if min(numbers) <= 0:
        raise _refusal(key, "above 0", value)
    return numbers


def _size(key: str, value: Any) -> tuple[int, int]:
    sides = value if isinstance(value, list | tuple) else [value, value]
    if len(sides) != 2 or not all(_is_whole(side, MAX_SIDE) for side in sides):
        raise _refusal(key, f"a number of pixels from 1 to {MAX_SIDE}, or [height, width]", value)
    return int(sides[0]), int(sides[1])


def _resize(key: str, value: Any) -> int | tuple[int, int]:
    size = _size(key, value)
    return size if isinstance(value, list | tuple) else size[0]


def _layer_count(key: str, value: Any) -> int:
    if not _is_whole(value, _MAX_LAYERS):
        raise _refusal(key, f"a whole number from 1 to {_MAX_LAYERS}", value)
    return int(value)


def _mutant_count(key: str, value: Any) -> int:
    if not _is_whole(value, _MAX_MUTANTS):
        raise _refusal(key, f"a whole number from 1 to {_MAX_MUTANTS}", value)
    return int(value)


def _name(key: str, value: Any) -> str:
    if not isinstance(value, str) or not value or UNSTORABLE.search(value):
        raise _refusal(key, "a name", value)
    return value


def _layer_names(key: str, value: Any) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or not 1 <= len(value) <= _MAX_LAYERS:
        raise _refusal(key, f"a list of 1 to {_MAX_LAYERS} layer names", value)
    names = [_name(key, name) for name in value]
    if repeated := _repeated(names):
        raise InputError(f'In the spec, "{key}" repeats {repeated}. Name each layer once.')
    return tuple(names)


def _architecture(key: str, value: Any) -> str:
    name = _name(key, value).lower()
    if name not in ARCHITECTURES and not _LIBRARY_ARCHITECTURE.fullmatch(name):
        wanted = f"one of {', '.join(ARCHITECTURES)}, or like torchvision:resnet18 or timm:resnet18"
        raise _refusal(key, wanted, value)
    return name


def _one_of(*choices: str) -> Callable[[str, Any], str]:
    def read(key: str, value: Any) -> str:
        for choice in choices:
            if isinstance(value, str) and value.lower() == choice.lower():
                return choice
        raise _refusal(key, f"one of {', '.join(choices)}", value)

    return read


_READERS: dict[str, Callable[[str, Any], Any]] = {
    "classes": _classes,
    "single_label": _truth,
    "scale": _scale,
    "mean": _per_channel,
    "std": _std,
    "resize": _resize,
    "crop": _size,
    "resample": _one_of(*RESAMPLING),
    "crop_rounding": _one_of("nearest", "down"),
    "channel_order": _one_of("RGB", "BGR"),
    "layout": _one_of("NCHW", "NHWC"),
    "architecture": _architecture,
    "output": _name,
    "layers": _layer_names,
    "layer_count": _layer_count,
    "output_layers": _layer_count,
    "aggregation": _one_of(*AGGREGATIONS),
    "input_mutants": _mutant_count,
    "model_mutants": _mutant_count,
}
