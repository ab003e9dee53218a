"""What other features' pages show of slices. They are for leads only."""

from typing import Any

from django import template

from labelapp.core.browsing.columns import column_titles, filter_name
from labelapp.core.labeling import focus
from labelapp.core.metadata.exif import request_exif
from labelapp.core.pools.models import Pool
from labelapp.core.ranking.models import Queue
from labelapp.features.slices.comparing import worse_slices_of
from labelapp.web.browser.addresses import images_url

register = template.Library()

WORSE_SHOWN = 20


@register.simple_tag
def slice_url(source: Pool | Queue, by: str, value: str, **filters: object) -> str:
    """The slice's images, in the browser."""
    return images_url(source, **{filter_name(by): value}, **filters)


@register.inclusion_tag("slices/focus.html", takes_context=True)
def focus_notice(context: template.Context, queue: Queue, brief: bool = False) -> dict[str, Any]:
    """For a narrowed queue. A `brief` one does not name the slice, which could sway a label."""
    own = focus.focus_of(queue)
    left = len(focus.waiting(queue)) if own else 0
    back = context["request"].get_full_path()
    return {"queue": queue, "focus": own, "left": left, "back": back, "brief": brief}


@register.inclusion_tag("slices/worse.html")
def worse_slices(queue: Queue) -> dict[str, Any]:
    request_exif(queue.pool)
    found, titles = worse_slices_of(queue), column_titles(queue.pool)
    rows = [(titles.get(each.by, each.by), each) for each in (found or [])[:WORSE_SHOWN]]
    return {"queue": queue, "is_divided": found is not None, "rows": rows, "all": len(found or [])}
