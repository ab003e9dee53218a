from typing import Any

from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.core.pools import sources
from labelapp.core.pools.models import Pool, Source
from labelapp.core.projects.access import role_of
from labelapp.core.projects.models import Project, Role
from labelapp.features.sources.forms import NewSourceForm, SourceForm, schedule_in_words
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.forms import edit_page, form_page, posted
from labelapp.web.pages import refusal_shown
from labelapp.web.requests import SignedInRequest

PROBLEMS_PER_PAGE = 50


@logged_as("Made a pool of images in place")
def new_source(request: SignedInRequest, pk: int) -> HttpResponse:
    project = fetch(request.user, Project, pk, Role.ADMIN)

    def save(values: dict[str, Any]) -> str:
        pool, _ = sources.create_pool(request.user, project, **values)
        return reverse("pool", args=[pool.pk])

    form, roots = NewSourceForm(**posted(request)), settings.SOURCE_ROOTS
    return form_page(request, form, save, "sources/new.html", project=project, roots=roots)


@logged_as("Changed a pool's source")
def source_page(request: SignedInRequest, pk: int) -> HttpResponse:
    pool = fetch(request.user, Pool, pk, Role.ADMIN if request.method == "POST" else Role.LEAD)
    source = get_object_or_404(Source, pool=pool)
    problems = Paginator(sources.problems_of(source), PROBLEMS_PER_PAGE)
    context = {
        "project": pool.project,
        "pool": pool,
        "source": source,
        "schedule": schedule_in_words(source.sync_minutes),
        "counts": sources.count_problems(source),
        "problems": problems.get_page(request.GET.get("page")),
    }
    if role_of(request.user, pool.project_id) != Role.ADMIN:
        return render(request, "sources/source.html", context)

    def make_form(**bound: Any) -> SourceForm:
        return SourceForm.of(sources.source_of(pool), **bound)

    def save(values: dict[str, Any]) -> str:
        sources.change(source, **values)
        return reverse("source", args=[pk])

    return edit_page(request, pool.project_id, make_form, save, "sources/source.html", **context)


@require_POST
@logged_as("Synced a pool")
def sync(request: SignedInRequest, pk: int) -> HttpResponse:
    pool = fetch(request.user, Pool, pk, Role.LEAD)
    with refusal_shown(request):
        sources.request_sync(pool)
    return redirect("pool", pk)
