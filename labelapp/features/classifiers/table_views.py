"""The page of a model that is a table of predictions."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.jobs.models import USABLE
from labelapp.core.pools.selectors import pools_with_images
from labelapp.core.projects.classes import class_names
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.classifiers.table_rows import entries_without_row, upload_rows
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.forms import ByName, Form, form_page, posted
from labelapp.web.requests import SignedInRequest


class RowsForm(Form):
    file = forms.FileField(
        label="More rows",
        help_text="In the form of the first ones. Rows that are stored already are passed over.",
    )

    advanced = ("pool",)

    def __init__(self, model: ModelVersion, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["pool"] = ByName(
            pools_with_images(model.project),
            required=False,
            empty_label="Any",
            label="For the pool",
            help_text="Choose one if its images have the same names as another pool's.",
        )


def table_context(model: ModelVersion) -> dict[str, Any]:
    """For classifiers/table.html."""
    revision, names = model.revision, class_names(model.project_id)
    queues = model.queues.filter(kind=Queue.Kind.RANKED).select_related("ranker", "pool")
    lacking = {x.pool_id: (x, len(entries_without_row(x))) for x in queues.exclude(ranker=None)}
    job = model.revising_job
    return {
        "classes": [names[each] for each in revision.class_ids] if revision else [],
        "parts": model.table_parts.defer("links").order_by("-number"),
        "lacking": [each for each in lacking.values() if each[1]],
        "rows_job": job
        if job and (job.is_active or job.warnings or job.state not in USABLE)
        else None,
    }


@require_POST
@logged_as("Added rows to a table of predictions")
def add_rows(request: SignedInRequest, pk: int) -> HttpResponse:
    model = fetch(request.user, ModelVersion, pk, Role.LEAD)

    def save(values: dict[str, Any]) -> str:
        upload_rows(request.user, model, values["file"], values["pool"])
        return reverse("model", args=[pk])

    form, title = RowsForm(model, **posted(request)), f"Add rows to {model.title}"
    return form_page(request, form, save, project=model.project, title=title, action="Add rows")
