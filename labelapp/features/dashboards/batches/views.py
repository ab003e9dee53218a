from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.batches import services
from labelapp.features.dashboards.batches.rows import batch_rows
from labelapp.features.dashboards.figures import queue_figures
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.questions import confirm
from labelapp.web.requests import SignedInRequest

BATCHES_ON_A_PAGE = 20


def batches(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    if queue.is_comparison:
        return redirect("comparison", pk)
    services.request_check(queue.pool)
    figures = queue_figures(queue)
    rows = batch_rows(queue, figures)
    page = Paginator(rows, BATCHES_ON_A_PAGE).get_page(request.GET.get("page"))
    context = {"project": queue.project, "queue": queue, "figures": figures, "page": page}
    return render(request, "dashboards/batches.html", context)


@require_POST
@logged_as("Accepted a flagged batch")
def accept(request: SignedInRequest, pk: int, batch_id: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    batch, back = get_object_or_404(queue.pool.segments, pk=batch_id), reverse("batches", args=[pk])
    effect = "Its flag goes for good, and later batches that look like it are not flagged."
    confirm(request, f"Accept {batch.name} as normal?", effect, button="Accept", back=back)
    services.accept(batch)
    return redirect(back)
