from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from labelapp.core.labeling import focus
from labelapp.core.labeling.evidence import results_of
from labelapp.core.labeling.exposed import exposed_part
from labelapp.core.metadata.exif import request_exif
from labelapp.core.metadata.storing import EXIF_COLUMNS, delete_column
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.core.slices import slices_of
from labelapp.features.slices.services import dividing_columns, narrow_to_slice, titles_of
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.forms import form_page, posted
from labelapp.web.pages import refusal_shown
from labelapp.web.pool_tables import PoolTableForm
from labelapp.web.questions import confirm
from labelapp.web.requests import SignedInRequest
from labelapp.workflows.importing.metadata import metadata_jobs, upload_metadata
from prioritization.errors import InputError

SLICES_PER_PAGE = 50
FLAGGED_SHOWN = 3


class MetadataForm(PoolTableForm):
    file = forms.FileField(
        label="Table",
        help_text="CSV, xlsx, Parquet or JSON Lines, with a column of file names and any others, "
        "such as camera, site or date. A later table replaces only the cells that it has.",
    )


@logged_as("Imported metadata")
def metadata_page(request: SignedInRequest, pk: int) -> HttpResponse:
    pool = fetch(request.user, Pool, pk, Role.LEAD)

    def save(values: dict[str, Any]) -> str:
        upload_metadata(pool, values["file"], values.get("segment"))
        return request.path

    return form_page(
        request,
        MetadataForm(pool, **posted(request)),
        save,
        "slices/metadata.html",
        project=pool.project,
        pool=pool,
        job=metadata_jobs(pool).last(),
        columns=pool.columns.exclude(name__in=EXIF_COLUMNS).defer("codes").order_by("id"),
        queues=pool.queues.filter(kind=Queue.Kind.RANKED).order_by("-id"),
    )


@require_POST
@logged_as("Removed a metadata column")
def remove_column(request: SignedInRequest, pk: int) -> HttpResponse:
    pool, name = fetch(request.user, Pool, pk, Role.LEAD), request.POST.get("column", "")
    back, effect = reverse("metadata", args=[pk]), "To get it back, import its table again."
    confirm(request, f"Remove the column {name}?", effect, button="Remove", back=back)
    with refusal_shown(request):
        delete_column(pool, name)
    return redirect(back)


def slices_page(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    if queue.is_comparison:
        return redirect("comparison", pk)
    columns = dividing_columns(queue)
    by = request.GET.get("by") or next(iter(columns))
    context: dict[str, Any] = {"project": queue.project, "queue": queue, "by": by}
    context |= {"columns": columns, "title": titles_of(queue).get(by, by)}
    context["exif_job"] = request_exif(queue.pool)
    if queue.ranker:
        results = results_of(queue)
        try:
            found = slices_of(queue, by, results)
        except InputError as error:
            context["refusal"] = str(error)
        else:
            flagged = [each for each in found if each.flagged]
            context |= {
                "page": Paginator(found, SLICES_PER_PAGE).get_page(request.GET.get("page")),
                "flagged": flagged[:FLAGGED_SHOWN],
                "flagged_count": len(flagged),
                "accuracy": results.accuracy,
                "is_complete": not results.tally.is_unknown.any(),
                "exposed": exposed_part(queue, results),
            }
    return render(request, "slices/slices.html", context)


@require_POST
@logged_as("Narrowed a queue to a slice")
def narrow(request: SignedInRequest, pk: int) -> HttpResponse:
    queue, by = fetch(request.user, Queue, pk, Role.LEAD), request.POST.get("by", "")
    with refusal_shown(request):
        narrow_to_slice(queue, by, request.POST.get("value", ""))
    return redirect(f"{reverse('slices', args=[pk])}?{urlencode({'by': by})}")


@require_POST
@logged_as("Widened a queue to its whole pool")
def widen(request: SignedInRequest, pk: int) -> HttpResponse:
    focus.widen(fetch(request.user, Queue, pk, Role.LEAD))
    messages.success(request, "The queue serves the whole pool again.")
    back = request.POST.get("back", "")
    is_own = url_has_allowed_host_and_scheme(back, allowed_hosts=None) and back.startswith("/")
    return redirect(back if is_own else reverse("slices", args=[pk]))
