from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.base.errors import Conflict
from labelapp.core.labeling.selectors import labelled_entries
from labelapp.core.pools import selectors
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Offer, Pool
from labelapp.core.pools.originals import is_available
from labelapp.core.pools.services import add_images, is_lead, may_add, upload_pool
from labelapp.core.projects.access import require
from labelapp.core.projects.models import Project, Role
from labelapp.features.pools.forms import ImagesForm, LabelsForm, PoolForm
from labelapp.features.pools.imports import described, fetch_import, imports_of
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.forms import form_page, posted
from labelapp.web.pages import refusal_shown
from labelapp.web.questions import confirm
from labelapp.web.requests import SignedInRequest
from labelapp.workflows.importing.labels import label_jobs, notes_and_unused_rows, upload_labels
from labelapp.workflows.importing.offers import (
    accept_offer,
    changes_of_offer,
    decline_offer,
    refuse_while_importing,
)
from labelapp.workflows.importing.undoing import changes_of_undo, start_undo

SAMPLES_SHOWN = 16
REJECTIONS_PER_PAGE = 50


@logged_as("Uploaded a pool")
def new_pool(request: SignedInRequest, pk: int) -> HttpResponse:
    project = fetch(request.user, Project, pk)

    def save(values: dict[str, Any]) -> str:
        pool, _ = upload_pool(request.user, project, values.pop("file"), **values)
        return reverse("pool", args=[pool.pk])

    form = PoolForm(is_lead(request.user, pk), **posted(request))
    return form_page(request, form, save, project=project, title="Upload images", action="Upload")


@logged_as("Added images")
def new_images(request: SignedInRequest, pk: int) -> HttpResponse:
    pool = fetch(request.user, Pool, pk)
    if not may_add(request.user, pool):
        require(request.user, pool.project_id, Role.LEAD)

    def save(values: dict[str, Any]) -> str:
        add_images(request.user, pool, values.pop("file"), **values)
        return reverse("pool", args=[pk])

    form = ImagesForm(is_lead(request.user, pool.project_id), **posted(request))
    title = f"Add images to {pool.title}"
    lede = (
        "Labelling goes on meanwhile, and the pool's queues take in the new images. A file that "
        "the pool already has is left out. If a name is taken by another image, the new names all "
        "gain a folder such as upload-2/."
    )
    return form_page(
        request, form, save, project=pool.project, title=title, lede=lede, action="Add"
    )


@logged_as("Imported labels")
def new_labels(request: SignedInRequest, pk: int) -> HttpResponse:
    pool = fetch(request.user, Pool, pk, Role.LEAD)

    def save(values: dict[str, Any]) -> str:
        upload_labels(request.user, pool, values["file"], values.get("segment"))
        return reverse("pool", args=[pk])

    form, title = LabelsForm(pool, **posted(request)), f"Import labels into {pool.title}"
    return form_page(request, form, save, project=pool.project, title=title, action="Import")


@require_POST
def decide_offer(request: SignedInRequest, pk: int) -> HttpResponse:
    offer = fetch(request.user, Offer, pk, Role.LEAD)
    with refusal_shown(request):
        if "decline" in request.POST:
            effect = "To get them back, you would have to import them or upload the images again."
            back = reverse("pool", args=[offer.segment.pool_id])
            confirm(request, "Discard these labels?", effect, button="Discard", back=back)
            decline_offer(request.user, offer)
        else:
            _refuse_unseen_changes(offer, request.POST.get("seen", "0"))
            accept_offer(request.user, offer)
    return redirect("pool", offer.segment.pool_id)


def _refuse_unseen_changes(offer: Offer, seen: str) -> None:
    """The page may be older than the corrections that the offer would replace."""
    if offer.is_accepted:
        return
    refuse_while_importing(offer)
    changes = changes_of_offer(offer)
    if (overwritten := changes["changed"] + changes["disputed"]) and str(overwritten) != seen:
        raise Conflict("Nothing was accepted, since labels have changed meanwhile. Look again.")


def undo_import(request: SignedInRequest, pk: int) -> HttpResponse:
    job = fetch_import(request.user, pk)
    pools = {str(each): each for each in job.project.pools.values_list("pk", flat=True)}
    pool_id = pools.get(request.GET.get("pool", ""))
    back = reverse("pool", args=[pool_id]) if pool_id else reverse("project", args=[job.project_id])
    if request.method == "POST":
        with refusal_shown(request):
            start_undo(request.user, job)
        return redirect(back)
    context = {"import": described(job), "changes": changes_of_undo(job), "back": back}
    return render(request, "pools/undo.html", {"project": job.project, **context})


def pool_page(request: SignedInRequest, pk: int) -> HttpResponse:
    pool = fetch(request.user, Pool, pk)
    segments = list(selectors.segments_of(pool))
    rejections = selectors.rejections_of(pool).select_related("segment")
    offers = [offer for offer in selectors.offers_of(pool) if not offer.is_accepted]
    label_job = label_jobs(pool.project_id).filter(arguments__pool_id=pk).order_by("id").last()
    notes, unused_rows = notes_and_unused_rows(label_job) if label_job else ([], [])
    leads = is_lead(request.user, pool.project_id)
    imports = imports_of(pool) if leads else []
    shown = pool_entries(pool).filter(is_available("image__"))
    context = {
        "project": pool.project,
        "pool": pool,
        "job": segments[0].job,
        "segments": segments,
        "label_job": None if label_job in [x.job for x in imports if x.is_undone] else label_job,
        "label_notes": notes,
        "unused_rows": unused_rows,
        "is_lead": leads,
        "imports": imports,
        "may_add": may_add(request.user, pool),
        "labelled": labelled_entries(pool).count(),
        "duplicates": selectors.count_duplicates(pool),
        "offers": [
            (
                x,
                selectors.counts_by_class(x).items(),
                changes_of_offer(x) if leads else None,
                selectors.first_mapped(x),
            )
            for x in offers
        ],
        "samples": shown.select_related("image").order_by("index")[:SAMPLES_SHOWN],
        "rejections": Paginator(rejections, REJECTIONS_PER_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "pools/pool.html", context)
