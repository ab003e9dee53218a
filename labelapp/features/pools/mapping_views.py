"""The page on which a lead confirms or changes how an offer's labels are read."""

from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import redirect, render

from labelapp.core.pools.models import Offer
from labelapp.core.pools.proposals import proposal_of
from labelapp.core.projects.classes import class_names
from labelapp.core.projects.models import Role
from labelapp.web.access import fetch
from labelapp.web.mapping_rows import MappingRow, rows_context, sent_choices
from labelapp.web.pages import refusal_shown
from labelapp.web.questions import confirm
from labelapp.web.requests import SignedInRequest
from labelapp.workflows.importing.offers import (
    accept_offer,
    change_mapping,
    changes_of_offer,
    refuse_while_importing,
)
from prioritization.classnames import NONE_OF_THESE
from prioritization.exchange.mapping import LabelMapping


def offer_mapping(request: SignedInRequest, pk: int) -> HttpResponse:
    offer = fetch(request.user, Offer, pk, Role.LEAD)
    proposal, pool = proposal_of(offer), offer.segment.pool
    if not proposal or offer.is_accepted:
        return redirect("pool", pool.pk)
    readings = {str(at): each for at, each in enumerate(proposal.readings)}
    number = request.GET.get("reading", "")
    number = number if number in readings else str(proposal.chosen)
    reading, classes = readings[number], list(class_names(offer.project_id).values())
    mapping = LabelMapping(reading.file_column, reading.label_column, sent_choices(request))
    if request.method == "POST":
        with refusal_shown(request):
            change_mapping(request.user, offer, mapping)
            if page := request.POST.get("page"):
                return redirect(f"{request.path}?{urlencode({'page': page})}")
            _accept(request, offer)
            return redirect("pool", pool.pk)
    shown = proposal.changed(LabelMapping(reading.file_column, reading.label_column), classes)
    choices = shown.mapping(classes).values
    rows = [MappingRow(each.text, choices[each.text], each.images) for each in reading.values]
    context = {"project": pool.project, "pool": pool, "offer": offer, "proposal": shown}
    context |= rows_context(request, rows, [*classes, NONE_OF_THESE])
    return render(request, "pools/mapping.html", context | {"reading": number})


def _accept(request: SignedInRequest, offer: Offer) -> None:
    refuse_while_importing(offer)
    changes = changes_of_offer(offer)
    if changes["changed"] or changes["disputed"]:
        effect = (
            f"Labels that would change: {changes['changed']:,}. Images that would become disputes: "
            f"{changes['disputed']:,}. You can undo the import."
        )
        confirm(request, "Replace earlier labels?", effect, button="Import", back=request.path)
    accept_offer(request.user, offer)
