"""Lays out certified accuracy for templates/dashboards/plot.html."""

from collections.abc import Sequence
from itertools import pairwise

from labelapp.features.robustness.figures import Level
from labelapp.web.plots import Axis, Plot, Series, line_plot

_Line = list[tuple[float, float]]  # (ε, share)


def accuracy_plot(levels: Sequence[Level], parent_levels: Sequence[Level]) -> Plot | None:
    """Steps, not slopes: between two values of ε, only what monotonicity gives is known."""
    largest = max((each.epsilon for each in (*levels, *parent_levels)), default=0)
    if not largest:
        return None
    # The axis runs past the last ε, or the last step down would lie on its edge.
    end = 1.15 * largest
    lines = [
        ("Not broken", "ideal", _not_broken(levels, end)),
        ("Proved", "auto", _proved(levels, end)),
    ]
    if parent_levels:
        lines.append(("Proved for the parent", "parent", _proved(parent_levels, end)))
    return line_plot(
        [Series(name, style, [x for x, _ in at], [y for _, y in at]) for name, style, at in lines],
        Axis("ε, in pixel levels", "{:g}".format, finest_step=0, end=end),
        Axis("Share of the images", "{:.0%}".format, finest_step=0, end=1),
        readable=False,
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
