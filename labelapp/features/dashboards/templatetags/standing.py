from typing import Any

from django import template

from labelapp.core.labeling.evidence import results_of
from labelapp.core.labeling.exposed import exposed_part
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards import panels
from labelapp.features.dashboards.standing import standing
from labelapp.features.dashboards.templatetags.figures import percent
from labelapp.features.dashboards.wording import percent_range
from prioritization.statistics.accuracy import Interval

register = template.Library()

_WIDEST_FOR_AN_ESTIMATE = 0.4


@register.simple_tag
def standing_of(queue: Queue) -> dict[str, Any] | None:
    """For leads. A large pool's is the one stored with its dashboard, if that is still valid."""
    if queue.is_comparison or queue.ranker is None:
        return None
    if queue.pool.size <= panels.MOST_IMAGES_LIVE:
        results = results_of(queue)
        found = standing(results, exposed_part(queue, results))
    elif not (found := panels.stored_standing(queue)):
        return None
    if found["accuracy"]:
        accuracy = Interval(**found["accuracy"])
        found |= {"estimate": percent(accuracy.estimate), "range": percent_range(accuracy)}
        found["is_vague"] = accuracy.high - accuracy.low > _WIDEST_FOR_AN_ESTIMATE
    entries = queue.pool.entries.filter(index__in=found["latest_bugs"])
    return found | {"latest_bugs": entries.select_related("image").order_by("index")}
