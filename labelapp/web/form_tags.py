"""The hidden fields of a form. Every template has these tags."""

from collections.abc import Mapping

from django import template
from django.template.defaulttags import CsrfTokenNode
from django.utils.html import format_html

from labelapp.web.conflicts import SEEN, seen_value
from labelapp.web.once import new_id_field

register = template.Library()


@register.simple_tag(takes_context=True)
def csrf_token(context: template.Context) -> str:
    """Replaces Django's tag, so that no form can be without the id that `web.once` needs."""
    return format_html("{}{}", CsrfTokenNode().render(context), new_id_field())


@register.simple_tag(takes_context=True)
def seen(context: template.Context, shown: Mapping[str, str] | None = None, **more: str) -> str:
    """For a form that edits shared values: their texts, by name."""
    digests = seen_value(context["request"], {**(shown or {}), **more})
    return format_html('<input type="hidden" name="{}" value="{}">', SEEN, digests)
