from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.core.labeling.exposed import exposed_part
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards import replays, sign_offs
from labelapp.features.dashboards.batches.services import request_check
from labelapp.features.dashboards.figures import queue_figures
from labelapp.features.dashboards.forms import ReplayForm, SignOffForm
from labelapp.features.dashboards.panels import panels_of
from labelapp.features.dashboards.per_class import CLASSES_SHOWN, ClassRows
from labelapp.features.dashboards.plots import replay_plot
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.forms import form_page, posted
from labelapp.web.pages import refusal_shown
from labelapp.web.questions import confirm
from labelapp.web.requests import SignedInRequest
from labelapp.workflows.queues.notices import queue_notices
from prioritization.classnames import whole_number
from prioritization.ranking.methods import METHODS


def dashboard(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    if queue.is_comparison:
        return redirect("comparison", pk)
    request_check(queue.pool)  # for the batches that an earlier release added
    context = {
        "project": queue.project,
        "queue": queue,
        "method": METHODS[queue.method],
        "panels": panels_of(queue),
        "notices": queue_notices(queue),
        "form": SignOffForm(auto_id=False),
        "replay_form": ReplayForm(),
        "has_replay": queue.replays.exists(),
    }
    return render(request, "dashboards/dashboard.html", context)


def classes(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    if queue.is_comparison:
        return redirect("comparison", pk)
    figures = queue_figures(queue)
    rows: Any = ClassRows(queue, figures) if queue.ranker else []
    page = Paginator(rows, CLASSES_SHOWN).get_page(request.GET.get("page"))
    context = {"project": queue.project, "queue": queue, "figures": figures, "page": page}
    context["exposed"] = exposed_part(queue, figures)
    return render(request, "dashboards/classes.html", context)


@require_POST
@logged_as("Drew a sign-off sample")
def draw_sample(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    form = SignOffForm(**posted(request))
    with refusal_shown(request):
        sign_offs.draw(request.user, queue, form.width())
        messages.success(request, "The sample is drawn, and comes before the ranked picks.")
    return redirect("dashboard", queue.pk)


@require_POST
@logged_as("Cancelled a sign-off sample")
def cancel_sample(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    effect = "It cannot be taken up again. The labels that it has stay, and still count."
    back = reverse("dashboard", args=[pk])
    confirm(request, "Cancel the sign-off sample?", effect, button="Cancel the sample", back=back)
    with refusal_shown(request):
        sign_offs.cancel(queue)
    return redirect("dashboard", queue.pk)


@logged_as("Started a replay")
def replay(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    figures = queue_figures(queue)
    job = whole_number(request.GET.get("job", ""))
    comparison = replays.latest_replay(queue, figures, job)
    if job is not None and comparison is None:
        raise Http404(f"Queue {pk} has not been replayed by job {job}.")

    def start(values: dict[str, Any]) -> str:
        replays.start_replay(queue, values["methods"], values["budget"])
        return request.path

    return form_page(
        request,
        ReplayForm(**posted(request)),
        start,
        "dashboards/replay.html",
        project=queue.project,
        queue=queue,
        obstacle=replays.why_no_replay(queue, figures),
        replay=comparison,
        best=replays.best_of(comparison),
        replay_plot=replay_plot(comparison),
    )
