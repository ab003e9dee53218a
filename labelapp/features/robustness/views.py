from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.jobs import control
from labelapp.core.projects.models import Role
from labelapp.features.robustness import sending, services
from labelapp.features.robustness.forms import CheckForm, SendForm
from labelapp.features.robustness.models import RobustnessCheck
from labelapp.features.robustness.pages import check_context
from labelapp.web.access import fetch
from labelapp.web.forms import Form, form_page, posted
from labelapp.web.pages import refusal_shown
from labelapp.web.requests import SignedInRequest
from prioritization.errors import InputError


def new_check(request: SignedInRequest, pk: int) -> HttpResponse:
    model = fetch(request.user, ModelVersion, pk, Role.LEAD)
    form = CheckForm(model.project, **posted(request))

    def save(values: dict[str, Any]) -> str:
        settings = {key: values[key] for key in ("mode", "epsilons", "seconds")}
        check = services.start_check(request.user, model, values["pool"], form.choice(), **settings)
        return reverse("robustness-check", args=[check.pk])

    context = {"title": f"Check the robustness of {model.title}", "action": "Start the check"}
    return form_page(request, form, save, "robustness/new.html", project=model.project, **context)


def check_page(request: SignedInRequest, pk: int) -> HttpResponse:
    check = fetch(request.user, RobustnessCheck, pk, Role.LEAD)
    return render(request, "robustness/check.html", check_context(check, request.GET))


@require_POST
def reverify(request: SignedInRequest, pk: int) -> HttpResponse:
    model = fetch(request.user, ModelVersion, pk, Role.LEAD)
    with refusal_shown(request):
        started = services.reverify(request.user, model)
        if len(started) == 1:
            return redirect("robustness-check", started[0].pk)
    return redirect(f"{reverse('model', args=[pk])}#robustness")


@require_POST
def cancel(request: SignedInRequest, pk: int) -> HttpResponse:
    check = fetch(request.user, RobustnessCheck, pk, Role.LEAD, if_archived=True)
    with refusal_shown(request):
        control.cancel_job(request.user, check.job)
    return redirect("robustness-check", pk)


@require_POST
def continue_check(request: SignedInRequest, pk: int) -> HttpResponse:
    check = fetch(request.user, RobustnessCheck, pk, Role.LEAD)
    with refusal_shown(request):
        check = services.continue_check(request.user, check)
    return redirect("robustness-check", check.pk)


@require_POST
def send(request: SignedInRequest, pk: int) -> HttpResponse:
    check = fetch(request.user, RobustnessCheck, pk, Role.LEAD)
    form = SendForm(check, **posted(request))
    with refusal_shown(request):
        if not form.is_valid():
            raise InputError("That pool cannot take counterexamples. Choose another.")
        segment, _ = sending.send(request.user, check, form.cleaned_data["pool"])
        if segment:
            return redirect("pool", segment.pool_id)
        messages.success(request, "There was nothing new to send.")
    return redirect("robustness-check", pk)


def delete(request: SignedInRequest, pk: int) -> HttpResponse:
    check = fetch(request.user, RobustnessCheck, pk, Role.LEAD)

    def save(values: dict[str, Any]) -> str:
        services.delete_check(request.user, check)
        return reverse("model", args=[check.model_id])

    context = {"project": check.project, "check": check, "title": "Delete this robustness check?"}
    form = Form(**posted(request))
    return form_page(request, form, save, "robustness/delete.html", action="Delete", **context)
