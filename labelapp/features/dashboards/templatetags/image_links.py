"""Leads from a count to its images."""

from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html

register = template.Library()


@register.simple_tag(takes_context=True)
def images_url(context: template.Context, **filters: Any) -> str:
    return reverse("gallery", args=[context["queue"].pk], query=filters)


@register.simple_block_tag(takes_context=True)
def images_link(context: template.Context, content: str, **filters: Any) -> str:
    """Plain text in the report, whose reader may have no account."""
    if context.get("is_report"):
        return content
    return format_html('<a href="{}">{}</a>', images_url(context, **filters), content)
