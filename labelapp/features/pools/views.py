from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.core.labeling.selectors import labelled_entries
from labelapp.core.pools import selectors
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Offer, Pool
from labelapp.core.pools.services import add_images, may_add, upload_pool
from labelapp.core.projects.access import require, role_of
from labelapp.core.projects.models import Project, Role
from labelapp.features.pools.forms import ImagesForm, LabelsForm, PoolForm
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.forms import form_page, posted
from labelapp.web.pages import refusal_shown
from labelapp.web.requests import SignedInRequest
from labelapp.workflows.importing.labels import label_jobs, notes_and_unused_rows, upload_labels
from labelapp.workflows.importing.offers import accept_offer, decline_offer

SAMPLES_SHOWN = 16
REJECTIONS_PER_PAGE = 50


@logged_as("Uploaded a pool")
def new_pool(request: SignedInRequest, pk: int) -> HttpResponse:
    project = fetch(request.user, Project, pk)

    def save(values: dict[str, Any]) -> str:
        pool, _ = upload_pool(request.user, project, values.pop("file"), **values)
        return reverse("pool", args=[pool.pk])

    form = PoolForm(**posted(request))
    return form_page(request, form, save, project=project, title="Upload images", action="Upload")


@logged_as("Added images")
def new_images(request: SignedInRequest, pk: int) -> HttpResponse:
    pool = fetch(request.user, Pool, pk)
    if not may_add(request.user, pool):
        require(request.user, pool.project_id, Role.LEAD)

    def save(values: dict[str, Any]) -> str:
        add_images(request.user, pool, values.pop("file"), **values)
        return reverse("pool", args=[pk])

    form, title = ImagesForm(**posted(request)), f"Add images to {pool.name}"
    context = {"project": pool.project, "title": title, "action": "Add"}
    return form_page(request, form, save, "pools/new_images.html", **context)


@logged_as("Imported labels")
def new_labels(request: SignedInRequest, pk: int) -> HttpResponse:
    pool = fetch(request.user, Pool, pk, Role.LEAD)

    def save(values: dict[str, Any]) -> str:
        upload_labels(request.user, pool, values["file"], values.get("segment"))
        return reverse("pool", args=[pk])

    form, title = LabelsForm(pool, **posted(request)), f"Import labels into {pool.name}"
    return form_page(request, form, save, project=pool.project, title=title, action="Import")


@require_POST
def decide_offer(request: SignedInRequest, pk: int) -> HttpResponse:
    offer = fetch(request.user, Offer, pk, Role.LEAD)
    with refusal_shown(request):
        if "decline" in request.POST:
            decline_offer(request.user, offer)
        else:
            accept_offer(request.user, offer)
    return redirect("pool", offer.segment.pool_id)


def pool_page(request: SignedInRequest, pk: int) -> HttpResponse:
    pool = fetch(request.user, Pool, pk)
    segments = list(selectors.segments_of(pool))
    rejections = selectors.rejections_of(pool).select_related("segment")
    offers = [offer for offer in selectors.offers_of(pool) if not offer.is_accepted]
    label_job = label_jobs(pool.project_id).filter(arguments__pool_id=pk).order_by("id").last()
    notes, unused_rows = notes_and_unused_rows(label_job) if label_job else ([], [])
    context = {
        "project": pool.project,
        "pool": pool,
        "job": segments[0].job,
        "segments": segments,
        "label_job": label_job,
        "label_notes": notes,
        "unused_rows": unused_rows,
        "is_lead": (role_of(request.user, pool.project_id) or 0) >= Role.LEAD,
        "may_add": may_add(request.user, pool),
        "labelled": labelled_entries(pool).count(),
        "duplicates": selectors.count_duplicates(pool),
        "offers": [(offer, selectors.counts_by_class(offer).items()) for offer in offers],
        "samples": pool_entries(pool).select_related("image").order_by("index")[:SAMPLES_SHOWN],
        "rejections": Paginator(rejections, REJECTIONS_PER_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "pools/pool.html", context)
