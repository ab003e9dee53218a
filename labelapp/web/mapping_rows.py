"""The rows of a mapping page, on which a lead gives each name a class. See parts/mapping.html."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.http import HttpRequest

ROWS_PER_PAGE = 400  # Each is two fields, and a form can have only so many.
_MOST_IN_A_MENU = 50  # With more, a thousand rows would repeat a thousand options.


class MappingRow(NamedTuple):
    text: str
    choice: str | None
    images: int | None = None


def rows_context(
    request: HttpRequest, rows: Sequence[MappingRow], choices: Sequence[str]
) -> dict[str, Any]:
    """After a refusal, the rows show what was sent."""
    sent = sent_choices(request)
    shown = [row._replace(choice=sent.get(row.text, row.choice)) for row in rows]
    page = Paginator(shown, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    return {"rows": page, "choices": choices, "has_menus": len(choices) <= _MOST_IN_A_MENU}


def sent_choices(request: HttpRequest) -> dict[str, str | None]:
    pairs = zip(request.POST.getlist("text"), request.POST.getlist("choice"), strict=False)
    return {text: choice.strip() or None for text, choice in pairs}
