from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.urls import reverse
from django.utils.html import format_html

from labelapp.base.invisible import as_seen
from labelapp.core.projects.access import project_of
from labelapp.core.projects.models import Role
from labelapp.ops.deleting.kinds import KINDS, Deletable, consequences
from labelapp.ops.deleting.services import delete
from labelapp.web.access import fetch
from labelapp.web.forms import Form, form_page, posted
from labelapp.web.requests import SignedInRequest


class ConfirmForm(Form):
    confirm = forms.CharField(
        label="Type its name to confirm", widget=forms.TextInput({"autocomplete": "off"})
    )


def fetch_deletable(request: SignedInRequest, noun: str, pk: int) -> Deletable:
    kind: Any = KINDS[noun]
    return fetch(request.user, kind, pk, Role.ADMIN, if_archived=noun == "project")


def confirm_deletion(request: SignedInRequest, pk: int, noun: str) -> HttpResponse:
    target = fetch_deletable(request, noun, pk)
    project, told = project_of(target), consequences(target)

    def save(values: dict[str, Any]) -> str:
        delete(request.user, target, values["confirm"])
        messages.success(request, f"The {noun} {told.confirm} is deleted.")
        return reverse("projects") if noun == "project" else reverse("project", args=[project.pk])

    form = ConfirmForm(**posted(request))
    form.fields["confirm"].required = bool(as_seen(target.name))  # An old name may be invisible.
    form.fields["confirm"].help_text = format_html('<span class="secret">{}</span>', told.confirm)
    context = {"project": project, "noun": noun, "target": target, "told": told}
    return form_page(request, form, save, "projects/delete.html", **context)
