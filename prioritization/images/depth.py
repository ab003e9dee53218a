"""Brings samples of more than 8 bits down to 8, by one range for all of an upload's images."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

_USUAL_BITS = (8, 10, 12, 14, 16)
_OVERSHOOT = 0.1  # of its range, by which resampling can push a float outside it
_LEAST_PEAK = 32  # Floats that stay below it were not levels from 0 to 255.
_ROWS_AT_ONCE = 256
_NOTE = struct.Struct(">dd16s")
_NOTE_MARK = b"range of samples"


class Range(NamedTuple):
    black: float
    white: float

    @classmethod
    def of_bits(cls, bits: int) -> "Range":
        return cls(0, 2**bits)


Ranges = dict[str, Range]  # by the samples' kind, such as uint16

_ZERO_TO_ONE, _SIXTEEN_BITS = Range(0, 1), Range.of_bits(16)


@dataclass(frozen=True)
class Samples:
    values: np.ndarray  # (H, W) or (H, W, 3)
    stated: Range | None = None  # by the file itself
    alpha: np.ndarray | None = None
    is_premultiplied: bool = False
    is_inverted: bool = False
    most_bits: int | None = None  # that the device could have used, if fewer than the type has

    @property
    def kind(self) -> str:
        """An upload's images of one kind share a range."""
        return f"uint{self.most_bits}" if self.most_bits else self.values.dtype.name

    @classmethod
    def of_channels(cls, values: np.ndarray) -> "Samples":
        """From grey or RGB, with or without alpha."""
        values = np.atleast_3d(values)
        colour = values[..., :3] if values.shape[2] > 2 else values[..., 0]
        return cls(colour, alpha=values[..., -1] if values.shape[2] in (2, 4) else None)

    def extremes(self) -> tuple[float, float]:
        values = self.values
        if values.dtype.kind == "f":
            values = values[np.isfinite(values)]
        return (float(values.min()), float(values.max())) if values.size else (0, 0)

    def range_among(self, ranges: Ranges) -> Range | None:
        """That of its upload, or None if the image is read the same without one."""
        found = None if self.stated else ranges.get(self.kind)
        if found and self.values.dtype.kind == "f" and found.white > _LEAST_PEAK:
            # Programs save floats from 0 to 1 or from 0 to 255, and an upload can have both.
            return None if _usual_range("float", *self.extremes()) == _ZERO_TO_ONE else found
        return None if (self.kind, found) == ("uint16", _SIXTEEN_BITS) else found

    def as_image(self, given: Range | None) -> Image.Image:
        kind = self.kind
        own = self.stated or given or (_SIXTEEN_BITS if kind == "uint16" else None)
        own = own or _usual_range(kind, *self.extremes())
        levels = _levels(self.values, own)
        image = Image.fromarray(255 - levels if self.is_inverted else levels)
        if self.alpha is None:
            return image
        # Opaque may be the top of the type, or the top of the depth in use.
        alpha = _levels(self.alpha, Range(0, max(own.white, self.alpha.max())))
        mode = image.mode + ("a" if self.is_premultiplied else "A")
        return Image.merge(mode, [*image.split(), Image.fromarray(alpha)]).convert(mode.upper())


def choose_ranges(images: Iterable[Samples]) -> Ranges:
    """One for each kind of sample, so that a dark frame stays darker than the others."""
    extremes: dict[str, tuple[float, float]] = {}
    for samples in images:
        if not samples.stated:
            kind, (low, high) = samples.kind, samples.extremes()
            lowest, highest = extremes.get(kind, (low, high))
            extremes[kind] = min(low, lowest), max(high, highest)
    return {kind: _usual_range(kind, *found) for kind, found in extremes.items()}


def widened(earlier: Ranges, later: Ranges) -> Ranges:
    """For images that join others: a kind keeps its range unless they need a wider one."""
    both = {
        kind: Range(min(one.black, other.black), max(one.white, other.white))
        for kind, one in earlier.items()
        if (other := later.get(kind))
    }
    return earlier | later | both


def with_range(file: bytes, chosen: Range | None) -> bytes:
    """The unchanged file, and then a note by which it can be decoded without its upload."""
    return file + _NOTE.pack(*chosen, _NOTE_MARK) if chosen else file


def split_range(data: bytes) -> tuple[bytes, Range | None]:
    """Undoes `with_range`."""
    if len(data) <= _NOTE.size or not data.endswith(_NOTE_MARK):
        return data, None
    return data[: -_NOTE.size], Range(*_NOTE.unpack(data[-_NOTE.size :])[:2])


def _usual_range(kind: str, low: float, high: float) -> Range:
    """The narrowest that holds these values, or else just them."""
    usual, slack = list(map(Range.of_bits, _USUAL_BITS)), 0.0
    if kind.startswith("float"):
        usual, slack = [_ZERO_TO_ONE, Range(-1, 1), *usual * (high > _LEAST_PEAK)], _OVERSHOOT
    for each in usual:
        if each.black - slack * each.white <= low and high < (1 + slack) * each.white:
            return each
    return Range(low, high) if low < high else Range(low - abs(low), high + abs(high))


def _levels(values: np.ndarray, span: Range) -> np.ndarray:
    levels = np.empty(values.shape, np.uint8)
    for start in range(0, len(values), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        with np.errstate(all="ignore"):
            scaled = (values[rows].astype(float) - span.black) * 256 / (span.white - span.black)
        levels[rows] = np.fmin(np.fmax(scaled, 0), 255)  # Unlike clip, this makes NaN black.
    return levels
