from dataclasses import replace
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from labelapp.core.jobs.presence import lane_warnings
from labelapp.core.pools.selectors import rejections_of
from labelapp.core.projects.models import Project, Role
from labelapp.features.classifiers.start import services
from labelapp.features.classifiers.start.first_look import first_look
from labelapp.features.classifiers.start.forms import FilesForm, LookForm
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.forms import form_page, posted
from labelapp.web.pages import project_context, refusal_shown
from labelapp.web.requests import SignedInRequest
from labelapp.workflows.specs.first_classes import has_stand_ins
from prioritization.errors import InputError

_TEMPLATE = "start/start.html"


@never_cache
@logged_as("Uploaded a model or a pool")
def start_page(request: SignedInRequest, pk: int) -> HttpResponse:
    """For leads only, as it shows predictions."""
    project = fetch(request.user, Project, pk, Role.LEAD)
    if project.archived_at:
        return redirect("project", pk)
    setup = services.Setup.of(project)
    if "opening" in request.GET and setup.queue and setup.queue.ranker_id:
        return redirect("desk", setup.queue.pk)

    def save(values: dict[str, Any]) -> str:
        services.upload(request.user, project, values.get("model"), values.get("images"))
        return reverse("start", args=[pk])

    # What is sent is taken, even if someone else has uploaded the like since the page was shown.
    sent = {name.removesuffix("_upload") for name in (*request.POST, *request.FILES)}
    form = FilesForm(
        needs_model=setup.needs_model or "model" in sent,
        needs_images=setup.needs_images or "images" in sent,
        **posted(request),
    )
    context = _context(request, project, setup)
    if "waiting" in request.GET and (context.get("look") or setup.queue):
        return redirect("start", pk)
    return form_page(request, form, save, _TEMPLATE, **context)


def _context(request: SignedInRequest, project: Project, setup: services.Setup) -> dict[str, Any]:
    model, pool = setup.model, setup.pool
    revision = model.revision if model else None
    context = project_context(request, project) | {
        "setup": setup,
        "revision": revision,
        "left_out": pool and rejections_of(pool).count(),
        "lane_warnings": lane_warnings(needed_by=project),
    }
    if revision and pool and setup.has_both and not setup.queue and not revision.model.is_table:
        check = services.checked(revision.model, pool)
        look = first_look(check, revision, (request.POST or request.GET).get("preset"))
        outputs, typed = look.outputs if look else [], _typed_names(request)
        if len(typed) == len(outputs):
            outputs = [replace(x, name=name) for x, name in zip(outputs, typed, strict=True)]
        context |= {"check": check, "look": look, "outputs": outputs, "typed": typed}
        context["needs_names"] = has_stand_ins(project)
    return context


def _typed_names(request: SignedInRequest) -> list[str]:
    """From a field for each output or, where they are many, from one list."""
    return request.POST.getlist("name") or request.POST.get("names", "").strip().splitlines()


@require_POST
@logged_as("Started a queue")
def begin(request: SignedInRequest, pk: int) -> HttpResponse:
    project, form = fetch(request.user, Project, pk, Role.LEAD), LookForm(**posted(request))
    with refusal_shown(request):
        if not form.is_valid():
            raise InputError("The page sent nothing to confirm. Reload it and try again.")
        services.begin(request.user, project, _typed_names(request), **form.cleaned_data)
        return redirect(f"{reverse('start', args=[pk])}?opening")
    setup = services.Setup.of(project)
    if not setup.has_both or setup.queue:
        return redirect("start", pk)
    return render(request, _TEMPLATE, _context(request, project, setup), status=400)
