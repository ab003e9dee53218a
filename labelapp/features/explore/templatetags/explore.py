import math
from urllib.parse import urlencode

from django import template
from django.template import RequestContext
from django.urls import reverse

from labelapp.core.ranking.models import Queue

register = template.Library()


@register.simple_tag
def gallery_url(queue: Queue, **filters: object) -> str:
    return f"{reverse('gallery', args=[queue.pk])}?{urlencode(filters)}"


@register.simple_tag(takes_context=True)
def page_url(context: RequestContext, key: str, number: int) -> str:
    """For a page with several paged lists, each under its own key."""
    query = context.request.GET.copy()
    query[key] = str(number)
    return f"?{query.urlencode()}"


@register.filter
def percent(share: float) -> str:
    """Rounded down, so that only certainty reads 100%."""
    return f"{math.floor(round(share * 1000, 3)) / 10:.1f}%"
