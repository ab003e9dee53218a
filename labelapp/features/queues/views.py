from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.core.labeling.retrains import request_retrain
from labelapp.core.labeling.selectors import labelled_entries
from labelapp.core.projects.access import role_of
from labelapp.core.projects.models import Project, Role
from labelapp.core.ranking.models import Queue
from labelapp.features.queues.forms import LeadQueueForm, QueueForm
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.forms import form_page, posted
from labelapp.web.pages import refusal_shown
from labelapp.web.requests import SignedInRequest
from labelapp.workflows.queues.notices import queue_notices
from labelapp.workflows.queues.services import create_queue
from prioritization.ranking.auto.groups import GROUPS
from prioritization.ranking.methods import METHODS

VERSIONS_PER_PAGE = 50


@logged_as("Started a queue")
def new_queue(request: SignedInRequest, pk: int) -> HttpResponse:
    project = fetch(request.user, Project, pk)
    is_lead = (role_of(request.user, pk) or 0) >= Role.LEAD
    initial = {key: request.GET[key] for key in ("model", "pool") if key in request.GET}
    form = (LeadQueueForm if is_lead else QueueForm)(project, initial=initial, **posted(request))

    def save(values: dict[str, Any]) -> str:
        queue = create_queue(request.user, **values)
        is_labelled = 0 < queue.pool.size == labelled_entries(queue.pool).count()
        return reverse("dashboard" if is_lead and is_labelled else "desk", args=[queue.pk])

    return form_page(
        request,
        form,
        save,
        "ranking/new_queue.html",
        project=project,
        title="Start a queue",
        lede="A queue shows the images that one model most likely gets wrong first.",
        action="Start queue",
        needs_labels={name: each.title for name, each in METHODS.items() if each.needs_labels},
    )


def ranker_page(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    if queue.is_comparison:
        return redirect("comparison", pk)
    importance = queue.ranker.report.get("importance", {}) if queue.ranker else {}
    history = Paginator(queue.rankers.order_by("-version"), VERSIONS_PER_PAGE)
    context = {
        "project": queue.project,
        "queue": queue,
        "method": METHODS[queue.method],
        "notices": queue_notices(queue),
        "importance": [
            (GROUPS.get(group, group), 100 * importance[group])
            for group in sorted(importance, key=importance.__getitem__, reverse=True)
        ],
        "history": history.get_page(request.GET.get("page")),
    }
    return render(request, "ranking/ranker.html", context)


@require_POST
@logged_as("Asked for a retrain")
def retrain(request: SignedInRequest, pk: int) -> HttpResponse:
    with refusal_shown(request):
        request_retrain(fetch(request.user, Queue, pk, Role.LEAD))
        messages.success(request, "Retraining. If nothing has changed, the ranker stays as it is.")
    return redirect("dashboard", pk)
