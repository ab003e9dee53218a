"""Shows a form, and saves it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render

from labelapp.core.uploads.attaching import attached_uploads
from labelapp.web.requests import refuse_extra_files
from prioritization.errors import InputError


class Form(forms.Form):
    template_name = "parts/fields.html"

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(label_suffix="", **kwargs)


def form_page(
    request: HttpRequest,
    form: forms.BaseForm,
    save: Callable[[dict[str, Any]], str],
    template: str = "form.html",
    **context: Any,
) -> HttpResponse:
    """Show a form, or pass its values to `save`, which returns the address to go on to.

    Upload pages send their form by script, to show progress and keep the chosen file after a
    refusal, and get JSON back. Large files come ahead in chunks, and reach `save` like any other.
    """
    by_script = request.headers.get("Accept") == "application/json"
    if form.is_bound and (location := _saved(request, form, save)) is not None:
        return JsonResponse({"location": location}) if by_script else redirect(location)
    if form.errors and by_script:
        causes = [
            f"{form[name].label}: {error}" if name in form.fields else str(error)
            for name, errors in form.errors.items()
            for error in errors
        ]
        return JsonResponse({"detail": " ".join(causes)}, status=400)
    return render(request, template, {"form": form, **context}, status=400 if form.errors else 200)


class _InvalidForm(Exception):
    pass


def _saved(
    request: HttpRequest, form: forms.BaseForm, save: Callable[[dict[str, Any]], str]
) -> str | None:
    """The address to go on to, or None with the causes in the form's errors."""
    widgets = {name: field.widget for name, field in form.fields.items()}
    several = [name for name in widgets if getattr(widgets[name], "allow_multiple_selected", False)]
    file_fields = [name for name in widgets if widgets[name].needs_multipart_form]
    try:
        with suppress(_InvalidForm), attached_uploads(request, *file_fields):
            if not form.is_valid():
                raise _InvalidForm  # which keeps the uploads for the next try
            refuse_extra_files(request, *form.fields, several=several)
            return save(form.cleaned_data)
    except InputError as error:
        form.add_error(None, str(error))
    return None


def posted(request: HttpRequest) -> dict[str, Any]:
    """Arguments that bind a form to the request, if it is a POST."""
    return {"data": request.POST, "files": request.FILES} if request.method == "POST" else {}


class ByName(forms.ModelChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        return obj.name


class ShareField(forms.FloatField):
    """A share from 0 to 1, shown in percent."""

    def __init__(self, label: str, help_text: str, most: float = 1, **options: Any) -> None:
        label = f"{label}, in percent"
        super().__init__(
            min_value=0, max_value=100 * most, label=label, help_text=help_text, **options
        )

    def prepare_value(self, value: Any) -> Any:
        return f"{100 * value:.10g}" if isinstance(value, float | int) else value

    def clean(self, value: Any) -> float | None:
        percent = super().clean(value)
        return None if percent is None else percent / 100


def audit_share_field() -> ShareField:
    help_text = (
        "Images drawn at random and mixed in unseen, which narrow the accuracy. Leave it empty for "
        "a share that starts high, and falls as they add up."
    )
    return ShareField("Audits", help_text, required=False)
