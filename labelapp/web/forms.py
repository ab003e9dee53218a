"""Shows a form, and saves it."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render

from labelapp.base.locks import lock_project
from labelapp.base.request_state import nothing_to_record
from labelapp.base.transactions import repeatable
from labelapp.core.uploads.attaching import attached_uploads
from labelapp.web.conflicts import SEEN, Edit, edits_to_save
from labelapp.web.requests import refuse_extra_files
from prioritization.errors import InputError


class Form(forms.Form):
    template_name = "parts/fields.html"
    advanced: tuple[str, ...] = ()  # fields that are folded away, since their defaults mostly do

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


def edit_page(
    request: HttpRequest,
    project_id: int,
    make_form: Callable[..., forms.BaseForm],
    save: Callable[[dict[str, Any]], str],
    template: str,
    **context: Any,
) -> HttpResponse:
    """A `form_page` that edits shared values, and undoes nobody's changes without asking.

    `make_form` reads the stored values afresh, as the form's `initial`. The template puts
    `{% seen shown %}` in the form.
    """

    @repeatable
    def save_chosen(values: dict[str, Any]) -> str:
        if SEEN not in request.POST:
            return save(values)
        lock_project(project_id)
        stored = make_form()
        mine = _texts(stored, values)
        edits = [
            Edit(name, str(stored[name].label), now, mine[name])
            for name, now in _texts(stored, stored.initial).items()
        ]
        back = request.get_full_path()
        chosen = edits_to_save(request, edits, back=back)
        # The rest stay as they are stored, since a browser rewrites the line breaks of a text.
        edited = {each.name for each in edits if each.name in chosen and each.mine != each.now}
        if len(chosen) < len(edits) and not edited:
            nothing_to_record()  # The sender chose the other's values throughout.
            return back
        return save({key: (values if key in edited else stored.initial)[key] for key in values})

    form = make_form(**posted(request))
    shown = _texts(form, form.initial)
    return form_page(request, form, save_chosen, template, shown=shown, **context)


def _texts(form: forms.BaseForm, values: Mapping[str, Any]) -> dict[str, str]:
    return {each.name: _text(each.field, values[each.name]) for each in form.visible_fields()}


def _text(field: forms.Field, value: Any) -> str:
    """The same for a stored value and for what comes back from a browser that showed it."""
    if isinstance(field, forms.BooleanField):
        return "Yes" if value else "No"
    if value in field.empty_values:
        return ""
    value = field.prepare_value(value)
    if isinstance(value, list):
        return ", ".join(map(str, sorted(value)))
    value = dict(getattr(field.widget, "choices", ())).get(value, value)
    return re.sub("\r\n?", "\n", str(value)).strip()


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
        return obj.title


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
