"""Formats figures. Ranges round outwards, so that the range shown holds the range computed."""

import math
from typing import Protocol


class Bounds(Protocol):
    @property
    def low(self) -> float: ...

    @property
    def high(self) -> float: ...


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent_range(bounds: Bounds) -> str:
    return f"{between(100 * bounds.low, 100 * bounds.high, places=1)}%"


def between(low: float, high: float, *, places: int) -> str:
    if low == high:
        return f"{low:.{places}f}"
    steps = 10**places
    low, high = math.floor(round(low * steps, 6)), math.ceil(round(high * steps, 6))
    return f"{low / steps:.{places}f} to {high / steps:.{places}f}"
