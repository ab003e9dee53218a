"""Lays out line charts for templates/dashboards/plot.html, which draws them without a script.

Places are percentages of the chart's area, so a chart takes any size while its text keeps its own.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_MOST_TICKS = 6
_MOST_READINGS = 30


class Series(NamedTuple):
    name: str
    style: str  # a class of static/css/figures.css
    x: Sequence[float]
    y: Sequence[float]
    band: tuple[Sequence[float], Sequence[float]] | None = None  # where the true line may lie


class Axis(NamedTuple):
    title: str
    text: Callable[[float], str] = "{:,.0f}".format
    finest_step: float = 1
    end: float | None = None  # by default, the largest value


class Line(NamedTuple):
    name: str
    style: str
    points: str
    band: str


class Reading(NamedTuple):
    """What the pointer shows over one stretch of the chart, which ends at its x."""

    width: float
    x: float
    values: list[tuple[str, str]]  # by the series' name


@dataclass(frozen=True)
class Plot:
    x_title: str
    y_title: str
    x_ticks: list[tuple[float, str]]  # the place, and the text
    y_ticks: list[tuple[float, str]]
    lines: list[Line]
    marks: list[float]  # places along x
    readings: list[Reading]


def line_plot(
    series: list[Series], x: Axis, y: Axis, *, marks: Sequence[float] = (), readable: bool = True
) -> Plot:
    x_end = x.end or max(1, *(max(each.x) for each in series))
    y_end = y.end or max(1, *(max(each.y) for each in series))

    def across(value: float) -> float:
        return round(100 * value / x_end, 2)

    def down(value: float) -> float:
        return round(100 - 100 * min(value / y_end, 1), 2)

    def points(xs: Sequence[float], ys: Sequence[float]) -> list[str]:
        return [f"{across(a):g},{down(b):g}" for a, b in zip(xs, ys, strict=True)]

    def line(each: Series) -> Line:
        low, high = (points(each.x, edge) for edge in each.band) if each.band else ([], [])
        path = points(each.x, each.y)
        # A single point is drawn as a line of no length, which shows as a dot.
        path *= 2 if len(path) == 1 else 1
        return Line(each.name, each.style, " ".join(path), " ".join(low + high[::-1]))

    return Plot(
        x.title,
        y.title,
        x_ticks=[(across(tick), x.text(tick)) for tick in _ticks(x_end, x.finest_step)],
        y_ticks=[(down(tick), y.text(tick)) for tick in _ticks(y_end, y.finest_step)],
        lines=[line(each) for each in series],
        marks=[across(mark) for mark in marks if 0 < mark <= x_end],
        readings=_readings(series, y, x_end) if readable else [],
    )


def _readings(series: list[Series], y: Axis, x_end: float) -> list[Reading]:
    """At points of the first series. Nothing is interpolated."""
    known = [(each.name, dict(zip(each.x, each.y, strict=True))) for each in series]
    places = [at for at in series[0].x if at]
    places = places[:: -max(1, math.ceil(len(places) / _MOST_READINGS))][::-1]
    return [
        Reading(
            round(100 * (at - before) / x_end, 3),
            at,
            [(name, y.text(values[at])) for name, values in known if at in values],
        )
        for before, at in zip([0, *places], places, strict=False)
    ]


def _ticks(end: float, finest: float) -> list[float]:
    unit = 10.0 ** math.floor(math.log10(max(end / _MOST_TICKS, finest)))
    step = next(unit * each for each in (1, 2, 5, 10) if end / (unit * each) <= _MOST_TICKS)
    return [step * count for count in range(int(end / step + 1e-9) + 1)]
