"""The browser's addresses, which hold its filters. Every template has `images_url`."""

from urllib.parse import urlencode

from django import template
from django.urls import reverse

from labelapp.core.pools.models import Pool
from labelapp.core.ranking.models import Queue

register = template.Library()


@register.simple_tag
def images_url(source: Pool | Queue, /, **filters: object) -> str:
    """`core.browsing.filters` has the filters. A list gives one several values."""
    return _address(source, "images", filters)


def export_url(source: Pool | Queue, /, **filters: object) -> str:
    return _address(source, "images-export", filters)


def training_url(queue: Queue, /, **filters: object) -> str:
    return _with_filters(reverse("training-picks", args=[queue.pk]), filters)


def _address(source: Pool | Queue, route: str, filters: dict[str, object]) -> str:
    return _with_filters(reverse(f"{source._meta.model_name}-{route}", args=[source.pk]), filters)


def _with_filters(path: str, filters: dict[str, object]) -> str:
    given = {name: value for name, value in filters.items() if value not in (None, "", [])}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path
