"""Lays out certified accuracy for templates/dashboards/plot.html."""

import math
from collections.abc import Sequence
from itertools import pairwise

from labelapp.features.robustness.figures import Level
from labelapp.web.plots import Plot

_LEFT, _WIDTH, _BOTTOM, _HEIGHT = 60, 560, 290, 280  # within the template's view box

_Line = list[tuple[float, float]]  # (ε, share)


def accuracy_plot(levels: Sequence[Level], parent_levels: Sequence[Level]) -> Plot | None:
    """Steps, not slopes: between two values of ε, only what monotonicity gives is known."""
    largest = max((each.epsilon for each in (*levels, *parent_levels)), default=0)
    if not largest:
        return None
    step = _tick_step(largest)
    # The axis runs past the last ε, or the last step down would lie on its edge.
    ticks = [step * count for count in range(int(largest / step + 1e-9) + 2)]
    end = ticks[-1]
    lines = [
        ("Not broken", "ideal", _not_broken(levels, end)),
        ("Proved", "auto", _proved(levels, end)),
    ]
    if parent_levels:
        lines.append(("Proved for the parent", "parent", _proved(parent_levels, end)))

    def place(epsilon: float, share: float) -> tuple[int, int]:
        return round(_LEFT + _WIDTH * epsilon / end), round(_BOTTOM - _HEIGHT * share)

    def points(line: _Line) -> str:
        return " ".join("{},{}".format(*place(*point)) for point in line)

    return Plot(
        "ε, in pixel levels",
        "Share of the images",
        x_ticks=[(place(tick, 0)[0], f"{tick:g}") for tick in ticks],
        y_ticks=[(place(0, percent / 100)[1], f"{percent}%") for percent in range(0, 101, 20)],
        lines=[(name, style, points(line)) for name, style, line in lines],
    )


def _proved(levels: Sequence[Level], end: float) -> _Line:
    line = [(0.0, levels[0].low)]
    for left, right in pairwise(levels):
        line += [(left.epsilon, right.low), (right.epsilon, right.low)]
    return [*line, (levels[-1].epsilon, 0), (end, 0)]


def _not_broken(levels: Sequence[Level], end: float) -> _Line:
    line = [(0.0, levels[0].high)]
    for left, right in pairwise(levels):
        line += [(right.epsilon, left.high), (right.epsilon, right.high)]
    return [*line, (end, levels[-1].high)]


def _tick_step(largest: float) -> float:
    unit = 10.0 ** math.floor(math.log10(largest / 8))
    return next(unit * each for each in (1, 2, 5, 10) if largest <= 8 * unit * each)
