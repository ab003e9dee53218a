"""Exports the images that the browser's filters, or a list of entries, select."""

import numpy as np
from django.http import HttpResponseBase
from django.shortcuts import render

from labelapp.base.errors import Conflict
from labelapp.core.browsing.filters import filters_of
from labelapp.core.browsing.listing import Listing
from labelapp.core.browsing.table import Table
from labelapp.core.pools.models import Pool
from labelapp.core.pools.sides import request_sides
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.exports.downloading import exported
from labelapp.features.exports.snapshot import NO_SIDES, OUTDATED, Snapshot
from labelapp.features.exports.writing import ROWS_PER_QUERY
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.browser.panel import Panel
from labelapp.web.requests import SignedInRequest
from prioritization.errors import InputError
from prioritization.exchange.exports import FORMATS, export_format

_PARAMETERS = {"sort", "format", "held_out"}


@logged_as("Exported")
def pool_selection(request: SignedInRequest, pk: int) -> HttpResponseBase:
    return _page_or_download(request, fetch(request.user, Pool, pk, Role.LEAD))


@logged_as("Exported")
def queue_selection(request: SignedInRequest, pk: int) -> HttpResponseBase:
    return _page_or_download(request, fetch(request.user, Queue, pk, Role.LEAD))


def _page_or_download(request: SignedInRequest, source: Pool | Queue) -> HttpResponseBase:
    context: dict[str, object] = {"project": source.project, "source": source}
    try:
        # A filter that is passed over would give far more than was asked for.
        table = Table(source)
        if unknown := request.GET.keys() - _PARAMETERS - filters_of(table.pool).keys():
            raise InputError(f"There is no filter {min(unknown)!r}.")
        if request.GET.get("entries") == "":
            raise InputError("No image is selected.")
        sort = request.GET.get("sort", "")
        listing = Listing(table, dict(request.GET.lists()), sort)
        indices, pool = listing[:], listing.table.pool
        if "format" in request.GET:
            form = export_format(request.GET["format"])
            if request.GET.get("held_out") != "include":
                indices = indices[_for_training(pool, indices)]
            if (snapshot := Snapshot.of(source)).is_outdated:  # The filters used its predictions.
                raise Conflict(OUTDATED)
            return exported(snapshot, indices, form, f"{source.name[:60]} selection")
        kept = int(_for_training(pool, indices).sum())
    except InputError as error:
        context["refusal"] = str(error)
        return render(request, "exports/selection.html", context, status=400)
    context |= {
        "panel": Panel(listing, sort),
        "images": len(indices),
        "for_training": kept,
        "held_out": len(indices) - kept,
        "unlabelled": int((~listing.table.is_labelled[indices]).sum()),
        "formats": FORMATS.values(),
    }
    return render(request, "exports/selection.html", context)


def _for_training(pool: Pool, indices: np.ndarray) -> np.ndarray:
    """A mask of those that are not held out."""
    is_held_out, rising = np.ones(pool.size, bool), np.sort(indices)
    for start in range(0, len(rising), ROWS_PER_QUERY):
        entries = pool.entries.filter(index__in=rising[start : start + ROWS_PER_QUERY].tolist())
        for index, side in entries.values_list("index", "image__side__is_held_out"):
            if side is None:
                request_sides(pool.project_id)
                raise Conflict(NO_SIDES)
            is_held_out[index] = side
    return ~is_held_out[indices]
