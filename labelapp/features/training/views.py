from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.core.browsing.listing import Query
from labelapp.core.browsing.tiles import tiles_of
from labelapp.core.cases.training import MOST_PICKS, picks_of
from labelapp.core.labeling.models import Purpose
from labelapp.core.labeling.requested import cancel_requests
from labelapp.core.labeling.succession import serving_settings
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.training import services
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.browser.panel import Panel
from labelapp.web.forms import Form, form_page, posted
from labelapp.web.pages import refusal_shown
from labelapp.web.questions import confirm
from labelapp.web.requests import SignedInRequest
from prioritization.errors import InputError
from prioritization.exchange.exports import FORMATS

PICKS_PER_PAGE = 96
_TEMPLATE = "training/picks.html"


class PickForm(Form):
    count = forms.IntegerField(
        label="How many", min_value=1, max_value=MOST_PICKS, initial=services.USUAL_PICKS
    )


@logged_as("Picked images to train on")
def picks_page(request: SignedInRequest, pk: int) -> HttpResponse:
    """The image browser's filters in its address say what to pick from."""
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    if queue.is_comparison:
        return redirect("comparison", pk)
    context: dict[str, Any] = {"project": queue.project, "queue": queue}
    filters = {name: each for name, each in request.GET.lists() if name not in ("page", "sort")}
    try:
        source = services.source_of(queue, filters)
        context["selected"] = len(source)
    except InputError as error:
        return render(request, _TEMPLATE, context | {"refusal": str(error)}, status=400)
    picks = picks_of(queue)

    def save(values: dict[str, Any]) -> str:
        if picks.entries:
            effect = f"They replace the {len(picks.entries):,} picked before. Every label stays."
            back = request.get_full_path()
            confirm(request, "Pick new images?", effect, button="Pick", back=back)
        services.start_picking(queue, values["count"], filters)
        return reverse("training-picks", args=[pk])

    page = Paginator(picks.entries, PICKS_PER_PAGE).get_page(request.GET.get("page"))
    context |= {
        "in_force": [each.text for each in Panel(source, "").in_force()],
        "picks": picks,
        "picked_from": _described(queue, picks.filters),
        "page": page,
        "tiles": tiles_of(source.table, list(page)),
        "progress": services.progress_of(source.table, picks.entries),
        "state": serving_settings(queue).state,
        "formats": sorted(FORMATS.values(), key=lambda each: each.name != "class-folders"),
    }
    return form_page(request, PickForm(**posted(request)), save, _TEMPLATE, **context)


def _described(queue: Queue, filters: Query) -> list[str]:
    try:
        return [each.text for each in Panel(services.source_of(queue, filters), "").in_force()]
    except InputError:  # A theme or a class that they name has gone since.
        return ["an earlier selection"]


@require_POST
@logged_as("Sent training picks to the desk")
def label_picks(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    with refusal_shown(request):
        services.send_to_desk(queue)
    return redirect("training-picks", pk)


@require_POST
@logged_as("Took training picks off the desk")
def stop_labelling_picks(request: SignedInRequest, pk: int) -> HttpResponse:
    cancel_requests(fetch(request.user, Queue, pk, Role.LEAD), Purpose.TRAINING)
    return redirect("training-picks", pk)
