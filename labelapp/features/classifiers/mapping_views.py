"""The page on which a lead gives each of a model's outputs one of the project's classes."""

from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import redirect, render

from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.projects.classes import class_names
from labelapp.core.projects.models import Role
from labelapp.web.access import fetch
from labelapp.web.mapping_rows import MappingRow, rows_context, sent_choices
from labelapp.web.pages import refusal_shown
from labelapp.web.requests import SignedInRequest
from labelapp.workflows.specs.class_mapping import change_mapping, proposed_mapping


def model_mapping(request: SignedInRequest, pk: int) -> HttpResponse:
    model = fetch(request.user, ModelVersion, pk, Role.LEAD)
    if (proposed := proposed_mapping(model)) is None:
        return redirect("model", pk)
    if request.method == "POST":
        with refusal_shown(request):
            page = request.POST.get("page")
            change_mapping(request.user, model, sent_choices(request), confirm=not page)
            if page:
                return redirect(f"{request.path}?{urlencode({'page': page})}")
            return redirect("model", pk)
    rows = [MappingRow(name, choice) for name, choice in proposed.items()]
    context = rows_context(request, rows, list(class_names(model.project_id).values()))
    context |= {"project": model.project, "model": model}
    return render(request, "classifiers/mapping.html", context)
