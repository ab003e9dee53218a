import re
from typing import Any

from django import forms
from django.db.models import F, Prefetch
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.core.labeling.unused_classes import delete_class, why_kept
from labelapp.core.pools.models import Image
from labelapp.core.projects.models import Category, Project, Role
from labelapp.features.projects import classes
from labelapp.web.access import fetch
from labelapp.web.forms import Form, edit_page, form_page, posted
from labelapp.web.pages import page_of, project_context, refusal_shown
from labelapp.web.questions import confirm
from labelapp.web.requests import SignedInRequest

CANDIDATES_SHOWN = 30
_ID = re.compile("[0-9]{1,18}")


class NewClassForm(Form):
    name = forms.CharField(
        max_length=200,
        label="New class",
        help_text="Models that are here already never predict it, so its images are their bugs.",
    )


class _ImagesField(forms.Field):
    widget = forms.CheckboxSelectMultiple

    def to_python(self, value: Any) -> list[int]:
        return [int(each) for each in value or [] if _ID.fullmatch(each)]


class ClassForm(Form):
    name = forms.CharField(max_length=200, help_text="Labels and models follow a new name.")
    description = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 4, "maxlength": classes.MAX_DESCRIPTION}),
        help_text="Annotators see it at the desk.",
    )
    examples = _ImagesField(required=False, label="Examples, by the number of the image")

    def ticked(self) -> list[int]:
        return self.cleaned_data["examples"] if self.is_bound else self.initial["examples"]

    def text_fields(self) -> list[forms.BoundField]:
        return [each for each in self if each.name != "examples"]


def class_list(request: SignedInRequest, pk: int) -> HttpResponse:
    role = Role.ADMIN if request.method == "POST" else Role.ANNOTATOR
    project = fetch(request.user, Project, pk, role)

    def save(values: dict[str, Any]) -> str:
        return reverse("class", args=[classes.add_class(request.user, project, **values).pk])

    examples = Image.objects.annotate(class_id=F("label__category")).order_by("id")
    rows = project.categories.prefetch_related(Prefetch("examples", examples), "former_names")
    if search := request.GET.get("q", "").strip():
        rows = rows.filter(name__icontains=search)
    context = project_context(request, project) | {"page": page_of(request, rows), "search": search}
    form = NewClassForm(**posted(request))
    return form_page(request, form, save, "projects/classes.html", **context)


def class_page(request: SignedInRequest, pk: int) -> HttpResponse:
    category = fetch(request.user, Category, pk, Role.LEAD)
    context = project_context(request, category.project)
    labelled = classes.labelled_as(category)
    examples = labelled.filter(pk__in=category.examples.all())

    def make_form(**sent: Any) -> ClassForm:
        category.refresh_from_db()
        initial = {"name": category.name, "description": category.description}
        ticked = list(examples.values_list("pk", flat=True))
        form = ClassForm(initial=initial | {"examples": ticked}, **sent)
        if not context["is_admin"]:
            del form.fields["name"]
        return form

    def save(values: dict[str, Any]) -> str:
        classes.edit_class(request.user, category, **values)
        return reverse("classes", args=[category.project_id])

    others = page_of(request, labelled.exclude(pk__in=category.examples.all()), CANDIDATES_SHOWN)
    context |= {
        "title": category.name,
        "category": category,
        "why_kept": context["is_admin"] and why_kept(category),
        "images": [*examples, *others],
        "page": others,
        "max_examples": classes.MAX_EXAMPLES,
    }
    return edit_page(
        request, category.project_id, make_form, save, "projects/class.html", **context
    )


@require_POST
def remove_class(request: SignedInRequest, pk: int) -> HttpResponse:
    category = fetch(request.user, Category, pk, Role.ADMIN)
    effect = "It leaves the desk, and its description is lost. No label or model changes."
    back = reverse("class", args=[pk])
    confirm(request, f"Delete the class {category.name}?", effect, button="Delete", back=back)
    with refusal_shown(request):
        delete_class(request.user, category)
    return redirect("classes", category.project_id)
