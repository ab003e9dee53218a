"""Leads from a count to its images."""

from typing import Any

from django import template
from django.utils.html import format_html

from labelapp.web.browser.addresses import images_url

register = template.Library()


@register.simple_block_tag(takes_context=True)
def images_link(context: template.Context, content: str, **filters: Any) -> str:
    """Plain text in the report, whose reader may have no account."""
    if context.get("is_report"):
        return content
    return format_html('<a href="{}">{}</a>', images_url(context["queue"], **filters), content)
