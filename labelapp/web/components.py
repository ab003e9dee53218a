"""The tags that pages are made of. Every template has them, and components.css styles them."""

import re
import secrets
from functools import cache
from pathlib import Path
from typing import Any

from django import template
from django.conf import settings
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from labelapp.core.projects.access import project_of, role_of
from labelapp.workflows.renaming import Named, editable_name, role_to_rename

register = template.Library()


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    """One of static/vendor/lucide. It is decoration, so give its button a text or a label."""
    source = Path(settings.ASSET_DIR, "static/vendor/lucide", f"{name}.svg").read_text()
    drawing = " ".join(source[source.index("<svg") :].split())
    return mark_safe(re.sub('class="[^"]*"', 'class="icon" aria-hidden="true"', drawing, count=1))


@register.simple_block_tag
def heading(content: str, title: str, lede: str = "", level: int = 1) -> str:
    """A title, a line on what the page or section answers, and its actions."""
    return _component("heading", content=content, title=title, lede=lede, level=level)


@register.simple_block_tag(takes_context=True)
def named_heading(context: template.Context, content: str, row: Named, lede: str = "") -> str:
    """The `heading` of a project, model, pool or queue. Those who may can rename it there."""
    request, project, noun = context["request"], project_of(row), row._meta.verbose_name
    values: dict[str, Any] = {"row": row, "noun": noun, "name": editable_name(row)}
    role = role_of(request.user, project.pk) or 0
    if role >= role_to_rename(type(row)) and not project.archived_at:
        values["action"] = reverse(f"rename-{noun}", args=[row.pk])
    name = render_to_string("components/name.html", values, request)
    return _component("heading", content=content, name=name, lede=lede)


@register.simple_block_tag
def figure(content: str, label: str, value: Any, href: str = "", id: str = "") -> str:
    """A large number, and beneath it what it means. `href` leads to its images."""
    return _component("figure", content=content, label=label, value=value, href=href, id=id)


@register.simple_block_tag
def table(content: str, label: str, id: str = "") -> str:
    """Goes around a head and a body. A wide table scrolls by itself, also by keyboard."""
    return _component("table", content=content, label=label, id=id)


@register.simple_block_tag
def image_cell(content: str, src: str, alt: str, href: str = "") -> str:
    """One item of a `<ul class="image-grid">`, with its caption."""
    return _component("image_cell", content=content, src=src, alt=alt, href=href)


@register.simple_block_tag
def empty_state(content: str, title: str, symbol: str = "info") -> str:
    """Says what will be here, and what brings it."""
    return _component("empty_state", content=content, title=title, symbol=symbol)


@register.simple_block_tag
def method(content: str, summary: str = "How is this worked out?") -> str:
    return _component("method", content=content, summary=summary)


@register.simple_block_tag
def menu(content: str, label: str = "More actions") -> str:
    """Links and one-button forms that are seldom needed."""
    return _component("menu", content=content, label=label, id=f"menu-{secrets.token_hex(4)}")


@register.simple_block_tag
def dialog(content: str, id: str, title: str) -> str:
    """A button with `data-opens="ID"` opens it."""
    return _component("dialog", content=content, id=id, title=title)


@register.simple_block_tag
def secret(content: str, value: str) -> str:
    """A token or a link that is shown only once, with a button that copies it."""
    return _component("secret", content=content, value=value)


@register.simple_block_tag
def capture(content: str) -> str:
    """With `as NAME`, keeps a piece of a template to use twice, or to give to another tag."""
    return content


def _component(name: str, /, **values: Any) -> str:
    return render_to_string(f"components/{name}.html", values)
