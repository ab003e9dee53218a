import dataclasses
import json
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.classifiers.models import ModelVersion, Revision
from labelapp.core.labeling.selectors import labelled_entries
from labelapp.core.pools.models import Pool
from labelapp.core.pools.selectors import pools_with_images
from labelapp.core.projects.access import role_of
from labelapp.core.projects.classes import class_names
from labelapp.core.projects.models import Project, Role
from labelapp.features.classifiers.deciding import check_of, request_deciding_labels
from labelapp.features.classifiers.forms import ChangesForm, LayersForm, ModelForm, SpecForm
from labelapp.features.classifiers.history import history
from labelapp.features.classifiers.reports import Report, report
from labelapp.features.classifiers.services import add_model, read_spec, without_spec
from labelapp.features.classifiers.table_views import RowsForm, table_context
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.conflicts import SEEN, Edit, edits_to_save
from labelapp.web.forms import edit_page, form_page, posted
from labelapp.web.pages import refusal_shown
from labelapp.web.requests import SignedInRequest
from labelapp.workflows.preprocessing.checks import request_check
from labelapp.workflows.retrying import why_no_retry
from labelapp.workflows.specs.class_mapping import proposed_mapping
from labelapp.workflows.specs.revising import revise
from prioritization.errors import InputError


@logged_as("Uploaded a model")
def new_model(request: SignedInRequest, pk: int) -> HttpResponse:
    project = fetch(request.user, Project, pk)
    form = ModelForm(project, initial={"parent": request.GET.get("parent")}, **posted(request))

    def save(values: dict[str, Any]) -> str:
        uploads, dropped = without_spec(values["file"])
        if values["spec"] and len(uploads) < len(values["file"]):
            raise InputError("One of the model's files is a spec too. Give only one.")
        spec = read_spec(values["spec"]) if values["spec"] else dropped
        spec = dataclasses.replace(spec, **form.typed_keys())
        hub_name, parent = values["hub_name"], values.get("parent")
        model = add_model(
            request.user,
            project,
            uploads,
            hub_name,
            spec,
            values["name"],
            parent,
            not_trained_on_labels=values.get("not_trained_on_labels", False),
        )
        return reverse("model", args=[model.pk])

    return form_page(request, form, save, project=project, title="Upload a model", action="Upload")


def model_page(request: SignedInRequest, pk: int) -> HttpResponse:
    model = fetch(request.user, ModelVersion, pk)
    role, revision = role_of(request.user, model.project_id) or 0, model.revision
    context: dict[str, Any] = {
        "project": model.project,
        "model": model,
        "revision": revision,
        "children": model.children.order_by("id"),
        "inherited": revision and revision.description.get("inherited"),
        "is_lead": role >= Role.LEAD,
        "is_admin": role >= Role.ADMIN,
        "needs_mapping": proposed_mapping(model) is not None,
        "can_retry": role >= Role.ADMIN and why_no_retry(model.job) is None,
    }
    if model.is_table:
        context |= table_context(model) | {"form": RowsForm(model)}
    elif revision:
        names = class_names(model.project_id)
        checks = model.checks.select_related("pool", "job").defer("samples", "trial")
        reports = [(x, report(x, revision, with_samples=False)) for x in checks.order_by("pool")]
        context |= {
            "classes": [names[each] for each in revision.class_ids],
            "shown_spec": _spec_text(revision.given),
            "file_changes": _file_changes(revision),
            "checks": [(each, found, _fixes(found, revision)) for each, found in reports],
            "pools": pools_with_images(model.project),
            "history": [(each, json.dumps(each.to_restore)) for each in history(model)],
        }
    return render(request, "classifiers/model.html", context)


def _file_changes(revision: Revision) -> str:
    """What the button sends that lets the model's file speak for itself."""
    kept = revision.description.get("kept", {})
    return json.dumps({key: None for key in kept if key != "single_label"})


def _fixes(found: Report, revision: Revision) -> dict[str, Any]:
    """What the buttons send, as JSON, and the outputs that a suggested order moves."""
    fixes: dict[str, Any] = {
        "presets": [(each, json.dumps(each.changes)) for each in found.presets]
    }
    for preset, changes in fixes["presets"]:
        if preset.name == found.recommended:
            fixes |= {"recommended": preset, "preset_changes": changes}
    if found.suggested_classes:
        names = class_names(revision.model.project_id)
        pairs = zip(map(names.get, revision.class_ids), found.suggested_classes, strict=True)
        fixes["moves"] = [(n, old, new) for n, (old, new) in enumerate(pairs) if old != new]
        fixes["order_changes"] = json.dumps({"classes": found.suggested_classes})
    return fixes


def _loaded(request: SignedInRequest, pk: int, role: Role) -> tuple[ModelVersion, Revision]:
    model = fetch(request.user, ModelVersion, pk, role)
    if (revision := model.revision) is None:
        raise Http404(f"{model.title} has not loaded.")
    if model.is_table:
        raise Http404(f"{model.title} is a table of predictions, which has no weights or spec.")
    return model, revision


@logged_as("Checked a model's preprocessing")
def check_page(request: SignedInRequest, pk: int, pool_id: int) -> HttpResponse:
    """For leads only, as it shows predictions that a queue hides from annotators."""
    model, revision = _loaded(request, pk, Role.LEAD)
    check = check_of(model, pool_id)
    found = report(check, revision)
    context = {
        "project": model.project,
        "model": model,
        "revision": revision,
        "shown_spec": _spec_text(revision.given),
        "check": check,
        "found": found,
        "fixes": _fixes(found, revision),
        "samples": [
            (each, [each.predicted[preset.name] for preset in found.presets])
            for each in found.samples
        ],
        "new_labels": max(0, labelled_entries(check.pool).count() - check.labels_seen),
        "is_lead": True,
    }
    return render(request, "classifiers/check.html", context)


@require_POST
@logged_as("Checked a model's preprocessing")
def start_check(request: SignedInRequest, pk: int) -> HttpResponse:
    model, _ = _loaded(request, pk, Role.LEAD)
    chosen = request.POST.get("pool", "")
    pools = Pool.objects.filter(project=model.project)
    pool = next((each for each in pools if str(each.pk) == chosen), None)
    if pool is None:
        raise Http404("There is no such pool in this project.")
    request_check(model, pool, is_awaited=True)
    return redirect("model-check", pk, pool.pk)


@require_POST
@logged_as("Asked for labels to settle a preprocessing check")
def ask_for_labels(request: SignedInRequest, pk: int, pool_id: int) -> HttpResponse:
    check = check_of(fetch(request.user, ModelVersion, pk, Role.LEAD), pool_id)
    with refusal_shown(request):
        queue, _ = request_deciding_labels(request.user, check)
        return redirect("desk", queue.pk)
    return redirect("model-check", pk, pool_id)


@require_POST
@logged_as("Corrected a model's spec")
def apply_changes(request: SignedInRequest, pk: int) -> HttpResponse:
    model, form = fetch(request.user, ModelVersion, pk, Role.LEAD), ChangesForm(**posted(request))
    with refusal_shown(request):
        if not form.is_valid():
            raise InputError("The page sent no change. Reload it and try again.")
        _apply(request, model, **form.cleaned_data)
    return redirect("model", pk)


@repeatable
def _apply(
    request: SignedInRequest, model: ModelVersion, changes: dict[str, Any], revision: int
) -> None:
    lock_project(model.project_id)
    model.refresh_from_db()
    if SEEN in request.POST and (current := model.revision):
        edit = Edit("spec", "Spec", _spec_text(current.given), _spec_text(current.given | changes))
        if not edits_to_save(request, [edit], back=reverse("model", args=[model.pk])):
            return
        revision = current.number
    revise(request.user, model, changes, based_on=revision)


def _spec_text(given: dict[str, Any]) -> str:
    stated = sorted((key, json.dumps(value)) for key, value in given.items() if value is not None)
    return "\n".join(f"{key}: {value}" for key, value in stated)


@logged_as("Corrected a model's spec")
def edit_spec(request: SignedInRequest, pk: int) -> HttpResponse:
    model, _ = _loaded(request, pk, Role.LEAD)
    return _revision_page(request, model, SpecForm, "Correct the spec")


@logged_as("Corrected a model's spec")
def edit_layers(request: SignedInRequest, pk: int) -> HttpResponse:
    model, _ = _loaded(request, pk, Role.ADMIN)
    return _revision_page(request, model, LayersForm, "Choose layers")


def _revision_page(
    request: SignedInRequest, model: ModelVersion, kind: type[SpecForm | LayersForm], title: str
) -> HttpResponse:
    def make_form(**sent: Any) -> SpecForm | LayersForm:
        model.refresh_from_db()
        assert model.revision
        return kind(model.revision, **sent)

    def save(values: dict[str, Any]) -> str:
        revise(request.user, model, make_form().changes(values), based_on=values["revision"])
        return reverse("model", args=[model.pk])

    context = {"project": model.project, "model": model, "title": title}
    template = "classifiers/revise.html"
    return edit_page(request, model.project_id, make_form, save, template, **context)
