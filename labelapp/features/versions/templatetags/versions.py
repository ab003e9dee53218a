import math
from typing import Any

from django import template

from labelapp.core.classifiers.models import ModelVersion
from labelapp.features.versions.selectors import comparisons_of, current_queues
from prioritization.comparing import Difference

register = template.Library()

_PLACES = 2


@register.inclusion_tag("versions/section.html")
def versions_section(model: ModelVersion) -> dict[str, Any]:
    parents = current_queues(model.parent).select_related("pool") if model.parent else []
    comparisons = list(comparisons_of(model))
    tried = {each.pool_id for each in comparisons if each.baseline_id == model.parent_id}
    return {
        "model": model,
        "comparisons": comparisons,
        "to_try": [queue for queue in parents if queue.pool_id not in tried],
    }


@register.filter
def points(share: float) -> str:
    """With more places where a few images of a large pool would round to no change."""
    if not share:
        return "0"
    places = next((each for each in range(_PLACES, 7) if round(100 * share, each)), _PLACES)
    return f"{100 * share:+.{places}f}".replace("-", "\N{MINUS SIGN}")


@register.filter
def points_range(difference: Difference) -> str:
    """Rounded outwards, so that the range shown holds the range computed."""
    steps = 10 ** (_PLACES + 2)
    low, high = (round(each * steps, 6) for each in (difference.low, difference.high))
    return f"{points(math.floor(low) / steps)} to {points(math.ceil(high) / steps)}"


@register.filter
def on_scale(difference: Difference) -> dict[str, float | None]:
    """Its places from 0 to 1 on a scale that has no change in the middle."""
    span = 2.2 * max(-difference.low, difference.high) or 1
    places = {name: getattr(difference, name) for name in ("low", "estimate", "high")}
    return {name: None if at is None else 0.5 + at / span for name, at in places.items()}
