from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from labelapp.core.projects.access import require_site_admin
from labelapp.core.projects.models import Project, Role
from labelapp.features.activity.selectors import events
from labelapp.web.access import fetch
from labelapp.web.forms import Form
from labelapp.web.pages import page_of, project_context
from labelapp.web.requests import SignedInRequest


class FilterForm(Form):
    actor = forms.ChoiceField(required=False, label="Who")
    action = forms.ChoiceField(required=False, label="What")
    text = forms.CharField(required=False, label="Containing", max_length=200)
    since = forms.DateField(required=False, label="From", widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(required=False, label="To", widget=forms.DateInput({"type": "date"}))

    def __init__(self, project: Project | None, **options: Any) -> None:
        super().__init__(**options)
        for name, anything in (("actor", "Anyone"), ("action", "Anything")):
            seen = events(project).order_by(name).values_list(name, flat=True).distinct()
            field: Any = self.fields[name]
            field.choices = [("", anything), *((each, each) for each in seen if each)]


def project_activity(request: SignedInRequest, pk: int) -> HttpResponse:
    project = fetch(request.user, Project, pk, Role.ADMIN)
    return _log_page(request, project, project_context(request, project))


def site_activity(request: SignedInRequest) -> HttpResponse:
    require_site_admin(request.user)
    return _log_page(request, None, {})


def _log_page(
    request: SignedInRequest, project: Project | None, context: dict[str, Any]
) -> HttpResponse:
    form = FilterForm(project, data=request.GET)
    found = events(project, **form.cleaned_data) if form.is_valid() else events(project).none()
    context |= {"form": form, "page": page_of(request, found)}
    return render(request, "activity/log.html", context)
