"""Says beside a figure how far the reviews of suspect labels have moved it."""

from typing import Any

from django import template

from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from labelapp.features.suspects import sending

register = template.Library()


@register.inclusion_tag("suspects/caveat.html")
def reviewed_suspects(queue: Queue) -> dict[str, Any]:
    if queue.ranker is None:
        return {}
    own = sending.reviewed_suspects(queue.pool, arrays.predicted_classes(queue.ranker))
    if not (own.changed and queue.is_comparison):
        return {"own": own}
    old = sending.reviewed_suspects(queue.pool, arrays.baseline_classes(queue.ranker))
    return {"own": own, "old": old}
