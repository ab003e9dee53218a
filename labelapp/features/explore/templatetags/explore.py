import math

from django import template
from django.template import RequestContext

register = template.Library()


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


@register.filter
def whole_percent(share: float) -> str:
    """Like `percent`, where there is little room."""
    return f"{math.floor(round(share * 100, 4))}%"
