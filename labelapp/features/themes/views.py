from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from labelapp.core.browsing.table import Table
from labelapp.core.browsing.theme_cards import cards_of, sized_themes
from labelapp.core.cases.models import Theme
from labelapp.core.cases.themes import current_themes, theme_map
from labelapp.core.labeling.evidence import results_of
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.themes.services import label_more, merge, separate
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.browser.page import browser_page
from labelapp.web.pages import refusal_shown
from labelapp.web.requests import SignedInRequest
from prioritization.classnames import whole_number

TYPICAL_SHOWN, RIGHT_SHOWN = 8, 3


def themes_page(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    if queue.is_comparison:
        return redirect("comparison", pk)
    context: dict[str, Any] = {"project": queue.project, "queue": queue}
    if evidence := results_of(queue).evidence:
        table = Table(queue)
        # It reloads when its job ends, so with annotators at work it would never come to rest.
        found, is_current = current_themes(queue, int(table.is_bug.sum()), unhurried=True)
        sized, other = sized_themes(table, found, evidence)
        context |= {
            "job": None if is_current else found.grouping.job,
            "is_found": found.is_found,
            "cards": cards_of(table, found, sized, typical=TYPICAL_SHOWN, right=RIGHT_SHOWN),
            "bugs": sum(each.bugs for each in sized) + other.bugs,
            "in_themes": sum(each.bugs for each in sized),
            "other": other,
        }
    return render(request, "themes/themes.html", context)


@logged_as("Marked images")
def theme_page(request: SignedInRequest, pk: int, theme_id: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    theme = queue.themes.filter(pk=theme_id).first()
    if theme is None:
        messages.warning(request, "That theme is gone: newer labels have grouped its bugs anew.")
        return redirect("themes", pk)
    if theme.merged_into_id:
        return redirect("theme", pk, theme.merged_into_id)
    table, found, evidence = Table(queue), theme_map(queue), results_of(queue).evidence
    assert evidence
    sized, _ = sized_themes(table, found, evidence)
    own = [each for each in sized if each.theme == theme]
    cards = cards_of(table, found, own, typical=TYPICAL_SHOWN, right=RIGHT_SHOWN)
    return browser_page(
        request,
        queue,
        {"theme": [str(theme.pk)]},
        "themes/theme.html",
        level=2,
        theme=theme,
        card=cards[0] if cards else None,
        others=[each for each in sized if each.theme != theme],
        parts=list(theme.parts.order_by("id")),
    )


@require_POST
@logged_as("Narrowed a queue to a theme")
def label_theme(request: SignedInRequest, pk: int) -> HttpResponse:
    theme = fetch(request.user, Theme, pk, Role.LEAD)
    with refusal_shown(request):
        label_more(theme)
    return redirect("theme", theme.queue_id, theme.pk)


@require_POST
def merge_theme(request: SignedInRequest, pk: int) -> HttpResponse:
    theme = fetch(request.user, Theme, pk, Role.LEAD)
    with refusal_shown(request):
        merge(request.user, theme, whole_number(request.POST.get("into", "")) or theme.pk)
    return redirect("theme", theme.queue_id, theme.pk)


@require_POST
def separate_theme(request: SignedInRequest, pk: int) -> HttpResponse:
    theme = fetch(request.user, Theme, pk, Role.LEAD)
    with refusal_shown(request):
        separate(request.user, theme)
    return redirect("themes", theme.queue_id)
