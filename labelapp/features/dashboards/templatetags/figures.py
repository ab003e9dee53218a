from django import template

from labelapp.features.dashboards.figures import Range
from labelapp.features.dashboards.wording import between, percent_range
from prioritization.statistics.stopping import Estimate

register = template.Library()
register.filter(percent_range)

NO_FIGURE = "\N{EN DASH}"


@register.filter
def percent(share: float | None) -> str:
    """With more places where one would round a few bugs in a large pool to a flawless 100%."""
    if not isinstance(share, float):
        return NO_FIGURE
    places = next((each for each in range(1, 5) if round(100 * share, each) < 100), 1)
    return f"{100 * share:.{places}f}%"


@register.filter
def rauc_text(rauc: Range | float | None, places: int = 3) -> str:
    if isinstance(rauc, Range):
        return between(rauc.low, rauc.high, places=places)
    return NO_FIGURE if rauc is None else f"{rauc:.{places}f}"


@register.filter
def count_range(count: Estimate) -> str:
    return f"{count.low:,}" if count.low == count.high else f"{count.low:,} to {count.high:,}"


@register.filter
def about(count: Estimate | None) -> str:
    if count is None:
        return NO_FIGURE
    return f"{count.low:,}" if count.low == count.high else f"about {count.estimate:,}"
