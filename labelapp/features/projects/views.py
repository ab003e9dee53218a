from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.core.files.base import File
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.base.request_state import nothing_to_record
from labelapp.core.jobs.presence import lane_warnings
from labelapp.core.labeling.models import QueueSettings
from labelapp.core.pools.models import Offer
from labelapp.core.pools.services import first_job
from labelapp.core.projects.access import projects_of, visible_projects
from labelapp.core.projects.classes import clean_class_name
from labelapp.core.projects.models import Project, Role
from labelapp.core.ranking.models import Queue
from labelapp.features.projects import services
from labelapp.features.projects.overview import QueueRow, queue_rows
from labelapp.web.access import fetch
from labelapp.web.forms import Form, form_page, posted
from labelapp.web.pages import project_context
from labelapp.web.requests import SignedInRequest
from prioritization.errors import InputError
from prioritization.exchange.class_lists import read_classes
from prioritization.exchange.typed_classes import as_typed, typed_classes

CLASSES_NAMED = 12
MAX_CLASS_FILE_BYTES = 4 * 2**20


class ProjectForm(Form):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True}))
    classes = forms.CharField(
        required=False,
        label="Classes (optional)",
        widget=forms.Textarea({"rows": 3, "placeholder": "Taken from the model or the folders"}),
        help_text="One on each line, or separated by commas, in the order of the model's outputs.",
    )
    file = forms.FileField(
        required=False,
        label="Read the class list from a file",
        help_text="Text, CSV, JSON or YAML. You see the list before anything is saved.",
    )

    advanced: tuple[str, ...] = ("file",)

    def clean_classes(self) -> list[str]:
        try:
            return typed_classes(self.cleaned_data["classes"])
        except InputError as error:
            if self.files:  # Its classes replace these.
                return []
            raise forms.ValidationError(str(error)) from error

    def clean_file(self) -> list[str] | None:
        upload: File | None = self.cleaned_data["file"]
        if upload is None:
            return None
        if upload.size > MAX_CLASS_FILE_BYTES:
            raise forms.ValidationError(f"{upload.name} is too large to be a list of classes.")
        try:
            return [clean_class_name(name) for name in read_classes(upload.read())]
        except InputError as error:
            raise forms.ValidationError(str(error)) from error


def project_list(request: SignedInRequest) -> HttpResponse:
    projects = visible_projects(request.user)
    rows = queue_rows(request.user, Queue.objects.filter(project__in=projects))
    context = {
        "queues": [row for row in rows if row.serves_viewer],
        "projects": projects,
        "archived": projects_of(request.user, Role.ADMIN).exclude(archived_at=None),
    }
    return render(request, "projects/list.html", context)


def new_project(request: SignedInRequest) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied("Only a site admin can create a project.")
    form = ProjectForm(**posted(request))
    if form.is_valid() and (found := form.cleaned_data["file"]):
        nothing_to_record()
        form = ProjectForm(initial={"name": form.cleaned_data["name"], "classes": as_typed(found)})
        return render(request, "projects/new.html", {"form": form, "found": found})

    def save(values: dict[str, Any]) -> str:
        project = services.create_project(request.user, values["name"], values["classes"])
        return reverse("start", args=[project.pk])

    return form_page(request, form, save, "projects/new.html")


def project_page(request: SignedInRequest, pk: int) -> HttpResponse:
    project = fetch(request.user, Project, pk)
    context = project_context(request, project)
    rows = queue_rows(request.user, project.queues.all())
    offers = Offer.objects.filter(project=project, segment__pool__deletion=None, job=None)
    context |= {
        "queues": [row for row in rows if context["is_lead"] or _is_for_annotators(row)],
        "next_queue": next((row for row in rows if row.serves_viewer), None),
        "may_delete": context["is_admin"] and not project.archived_at,
        "first_classes": project.categories.values_list("name", flat=True)[:CLASSES_NAMED],
        "class_count": project.categories.count(),
        "offering": project.pools.filter(pk__in=offers.values("segment__pool")),
        "models": project.model_versions.select_related("job", "parent").order_by("-id"),
        "pools": [(pool, first_job(pool)) for pool in project.pools.order_by("-id")],
        "lane_warnings": lane_warnings(needed_by=project),
    }
    return render(request, "projects/project.html", context)


def _is_for_annotators(row: QueueRow) -> bool:
    is_open = row.options.state == QueueSettings.State.OPEN
    return is_open or not (row.queue.is_comparison or row.options.successor_id)


def project_settings(request: SignedInRequest, pk: int) -> HttpResponse:
    project = fetch(request.user, Project, pk, Role.ADMIN)
    return render(request, "projects/settings.html", project_context(request, project))


@require_POST
def archive(request: SignedInRequest, pk: int) -> HttpResponse:
    project = fetch(request.user, Project, pk, Role.ADMIN, if_archived=True)
    services.set_archived(request.user, project, "restore" not in request.POST)
    return redirect("project", pk)
