"""Formats figures. Ranges round outwards, so that the range shown holds the range computed."""

import math

from django import template

from labelapp.features.dashboards.figures import Range
from prioritization.statistics.accuracy import Accuracy
from prioritization.statistics.stopping import Estimate

register = template.Library()

NO_FIGURE = "\N{EN DASH}"


@register.filter
def percent(share: float | None) -> str:
    """With more places where one would round a few bugs in a large pool to a flawless 100%."""
    if not isinstance(share, float):
        return NO_FIGURE
    places = next((each for each in range(1, 5) if round(100 * share, each) < 100), 1)
    return f"{100 * share:.{places}f}%"


@register.filter
def percent_range(bounds: Range | Accuracy) -> str:
    return f"{_between(100 * bounds.low, 100 * bounds.high, places=1)}%"


@register.filter
def rauc_text(rauc: Range | float | None) -> str:
    if isinstance(rauc, Range):
        return _between(rauc.low, rauc.high, places=3)
    return NO_FIGURE if rauc is None else f"{rauc:.3f}"


@register.filter
def count_range(count: Estimate) -> str:
    return f"{count.low:,}" if count.low == count.high else f"{count.low:,} to {count.high:,}"


@register.filter
def about(count: Estimate | None) -> str:
    """One number where there is ground for it, and otherwise the range."""
    if count is None:
        return NO_FIGURE
    if count.estimate is None or count.low == count.high:
        return count_range(count)
    return f"about {count.estimate:,}"


def _between(low: float, high: float, *, places: int) -> str:
    if low == high:
        return f"{low:.{places}f}"
    steps = 10**places
    low, high = math.floor(round(low * steps, 6)), math.ceil(round(high * steps, 6))
    return f"{low / steps:.{places}f} to {high / steps:.{places}f}"
