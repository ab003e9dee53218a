from typing import Any

from django.http import HttpResponse
from django.urls import reverse

from labelapp.core.classifiers.models import ModelVersion
from labelapp.features.compression.forms import AgreementForm, RecipeForm
from labelapp.features.compression.services import derive, request_agreement
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.forms import form_page, posted
from labelapp.web.requests import SignedInRequest
from prioritization.compression.recipe import Recipe


@logged_as("Made a smaller version")
def new_derived_model(request: SignedInRequest, pk: int) -> HttpResponse:
    parent = fetch(request.user, ModelVersion, pk)

    def save(values: dict[str, Any]) -> str:
        recipe = Recipe(values["prune_percent"] or 0, values["int8"])
        return reverse("model", args=[derive(request.user, parent, recipe, values["name"]).pk])

    form, title = RecipeForm(**posted(request)), f"Make a smaller version of {parent.title}"
    return form_page(request, form, save, project=parent.project, title=title, action="Make it")


@logged_as("Measured a version's agreement")
def new_agreement(request: SignedInRequest, pk: int) -> HttpResponse:
    model = fetch(request.user, ModelVersion, pk)

    def save(values: dict[str, Any]) -> str:
        request_agreement(model, values["pool"])
        return reverse("model", args=[pk])

    form, title = AgreementForm(model, **posted(request)), "Measure agreement with the parent"
    return form_page(request, form, save, project=model.project, title=title, action="Measure")
