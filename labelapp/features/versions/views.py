from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.core.cases.examples import surest_mistakes
from labelapp.core.labeling.models import QueueSettings
from labelapp.core.labeling.selectors import settings_of
from labelapp.core.labeling.succession import with_predecessors
from labelapp.core.projects.models import Project, Role
from labelapp.core.ranking.models import Queue
from labelapp.features.versions.figures import comparison_figures
from labelapp.features.versions.forms import ComparisonForm, VersionForm
from labelapp.features.versions.selectors import comparisons_of, fetch_comparison, queue_of
from labelapp.features.versions.services import start_comparison, try_version
from labelapp.features.versions.switching import switch
from labelapp.features.versions.themes import theme_changes
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.browser.page import browser_page
from labelapp.web.forms import form_page, posted
from labelapp.web.pages import refusal_shown
from labelapp.web.requests import SignedInRequest
from labelapp.workflows.queues.configuring import configure
from labelapp.workflows.queues.notices import queue_notices
from prioritization.ranking.methods import METHODS

CLASSES_PER_PAGE = 20
BROKEN_SHOWN = 16


@logged_as("Compared two versions")
def new_comparison(request: SignedInRequest, pk: int) -> HttpResponse:
    project = fetch(request.user, Project, pk, Role.LEAD)
    form = ComparisonForm(project, initial=request.GET.dict(), **posted(request))

    def save(values: dict[str, Any]) -> str:
        return reverse("comparison", args=[start_comparison(request.user, **values).pk])

    context: dict[str, Any] = {"title": "Compare two versions", "action": "Compare"}
    return form_page(request, form, save, project=project, **context)


def comparison_page(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch_comparison(request.user, pk)
    assert queue.baseline
    old_queue = queue_of(queue.baseline, queue.pool)
    context = {
        "project": queue.project,
        "queue": queue,
        "state": settings_of(queue).state,
        "notices": queue_notices(queue),
        "old_queue": old_queue,
        "new_queue": queue_of(queue.model, queue.pool),
        "moved_to": old_queue and settings_of(old_queue).successor,
    }
    if queue.ranker:
        figures = comparison_figures(queue)
        classes = Paginator(figures.classes, CLASSES_PER_PAGE).get_page(request.GET.get("page"))
        broken = surest_mistakes(queue, figures.broken, BROKEN_SHOWN)
        context |= {"figures": figures, "classes": classes, "broken": broken}
        context["themes"], context["themes_job"] = theme_changes(queue, old_queue)
    return render(request, "versions/comparison.html", context)


@logged_as("Marked images")
def gallery_page(request: SignedInRequest, pk: int) -> HttpResponse:
    return browser_page(request, fetch_comparison(request.user, pk), {"change": ["regressed"]})


@require_POST
@logged_as("Opened a disagreement queue")
def open_queue(request: SignedInRequest, pk: int) -> HttpResponse:
    configure(request.user, fetch_comparison(request.user, pk), {"state": QueueSettings.State.OPEN})
    messages.success(request, "The disagreement queue is open, and listed on the project's page.")
    return redirect("comparison", pk)


@logged_as("Tried a queue with another model")
def versions_page(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    if queue.is_comparison:
        return redirect("comparison", pk)

    def save(values: dict[str, Any]) -> str:
        _, comparison = try_version(request.user, queue, values["model"])
        return reverse("comparison", args=[comparison.pk])

    others = queue.pool.queues.filter(kind=Queue.Kind.RANKED).exclude(pk=pk).order_by("-id")
    return form_page(
        request,
        VersionForm(queue, **posted(request)),
        save,
        "versions/queue.html",
        project=queue.project,
        queue=queue,
        others=[(each, METHODS[each.method]) for each in others.select_related("model", "job")],
        comparisons=comparisons_of(queue.model).filter(pool=queue.pool),
        moved_to=settings_of(queue).successor,
        predecessors=with_predecessors(queue.pk),
    )


@require_POST
@logged_as("Switched annotators to another queue")
def switch_queue(request: SignedInRequest, pk: int, target_id: int) -> HttpResponse:
    source, target = (fetch(request.user, Queue, each, Role.LEAD) for each in (pk, target_id))
    with refusal_shown(request):
        switch(request.user, source, target)
        messages.success(request, f"Annotators now work on {target.title}, also at open desks.")
        return redirect("queue-versions", target.pk)
    return redirect("queue-versions", source.pk)
