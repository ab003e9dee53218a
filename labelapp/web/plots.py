"""Lays out line charts for templates/dashboards/plot.html, which draws them without a script."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 620, 10, 290  # within the template's view box


class Series(NamedTuple):
    name: str
    style: str  # a class of static/css/figures.css
    x: Sequence[float]
    y: Sequence[float]


@dataclass(frozen=True)
class Plot:
    x_title: str
    y_title: str
    x_ticks: list[tuple[int, str]]  # the place in the view box, and the text
    y_ticks: list[tuple[int, str]]
    lines: list[tuple[str, str, str]]  # name, style, points


def _plot(series: list[Series], x_title: str, y_title: str, y_step: float | None = None) -> Plot:
    x_end, y_end = max(1, *(max(s.x) for s in series)), max(1, *(max(s.y) for s in series))

    def across(x: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * x / x_end

    def down(y: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * y / y_end

    def points(line: Series) -> str:
        pairs = zip(line.x, line.y, strict=True)
        return " ".join(f"{across(x):.1f},{down(y):.1f}" for x, y in pairs)

    return Plot(
        x_title,
        y_title,
        x_ticks=[(round(across(x)), f"{x:,g}") for x in _ticks(x_end)],
        y_ticks=[(round(down(y)), f"{y:,g}") for y in _ticks(y_end, y_step)],
        lines=[(each.name, each.style, points(each)) for each in series],
    )


def _ticks(end: float, step: float | None = None) -> list[float]:
    unit = 10 ** math.floor(math.log10(max(end / 7, 1)))
    step = step or next(unit * each for each in (1, 2, 5, 10) if end / (unit * each) <= 7)
    return [step * count for count in range(int(end / step + 1e-9) + 1)]
