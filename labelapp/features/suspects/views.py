from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.core.classifiers.exposure import exposed_entries
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.suspects import sending
from labelapp.features.suspects.listing import SuspectList
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.forms import Form, form_page, posted
from labelapp.web.requests import SignedInRequest
from prioritization.errors import InputError

SUSPECTS_PER_PAGE = 48
_USUALLY_SENT = (10, 100)


class SendForm(Form):
    count = forms.IntegerField(label="How many", min_value=1, max_value=sending.MOST_SENT)


@logged_as("Sent suspect labels to Review")
def suspects_page(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    if queue.is_comparison:
        return redirect("comparison", pk)
    suspects = SuspectList(queue)
    context: dict[str, Any] = {"project": queue.project, "queue": queue}
    if request.method != "POST" and suspects.table.is_labelled.any():
        try:
            context["job"] = None if suspects.refresh() else suspects.stored.job
        except InputError as error:
            context["hindrance"] = str(error)

    def save(values: dict[str, Any]) -> str:
        sending.send_to_review(suspects, values["count"])
        return reverse("review", args=[pk])

    unsent, likely = len(suspects.unsent()), len(suspects.unsent(above=0.5))
    least, most = _USUALLY_SENT
    form = SendForm(**posted(request))
    form.fields["count"].initial = min(max(likely, least), most, unsent)
    pages: Paginator = Paginator(suspects, SUSPECTS_PER_PAGE)
    context |= {
        "page": pages.get_page(request.GET.get("page")),
        "unsent": unsent,
        "likely": likely,
        "in_review": int(suspects.is_in_review.sum()),
        "exposed": int(exposed_entries(queue.model, queue.pool).sum()),
    }
    return form_page(request, form, save, "suspects/suspects.html", **context)


@require_POST
@logged_as("Took suspect labels out of Review")
def take_back(request: SignedInRequest, pk: int) -> HttpResponse:
    sending.take_back(fetch(request.user, Queue, pk, Role.LEAD).pool)
    return redirect("suspect-labels", pk)
