"""The page of one entry, in its pool or with what a queue knows of it."""

from typing import Any, cast

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.core.browsing.table import Table
from labelapp.core.browsing.tiles import Tile, tiles_of
from labelapp.core.cases.models import Graph
from labelapp.core.cases.relabelling import verdict_named
from labelapp.core.cases.themes import theme_map
from labelapp.core.labeling.models import Label
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Entry, Pool
from labelapp.core.projects.classes import class_names
from labelapp.core.projects.models import Role
from labelapp.core.ranking import arrays, reasons
from labelapp.core.ranking.models import Queue
from labelapp.features.explore import explanations
from labelapp.features.explore.graphs import drawing_of, request_graph
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.browser.marking import MarkForm, save_marks, shown_marks
from labelapp.web.forms import form_page, posted
from labelapp.web.pages import refusal_shown
from labelapp.web.requests import SignedInRequest
from labelapp.web.reviews import save_review, shown_label
from prioritization.labels import NO_PREDICTION

RUNNERS_UP = 3

Kind = type[Pool] | type[Queue]


def _fetch_entry(request: SignedInRequest, kind: Kind, pk: int, index: int) -> tuple[Table, Entry]:
    table = Table(cast(Pool | Queue, fetch(request.user, kind, pk, Role.LEAD)))
    entry = pool_entries(table.pool).filter(index=index).select_related("image").first()
    if entry is None:
        raise Http404(f"This pool has no entry {index}.")
    return table, entry


@logged_as("Marked images")
def image_page(request: SignedInRequest, pk: int, index: int, kind: Kind = Queue) -> HttpResponse:
    table, entry = _fetch_entry(request, kind, pk, index)
    form = MarkForm(**posted(request))

    def save(values: dict[str, Any]) -> str:
        save_marks(request, form, table, [index])
        return request.path

    image, queue, [tile] = entry.image, table.queue, tiles_of(table, [index])
    context = {
        "project": table.source.project,
        "source": table.source,
        "queue": queue,
        "entry": entry,
        "classes": class_names(table.pool.project_id),
        "label": Label.objects.filter(image=image).select_related("category").first(),
        "tile": tile,
        "shown": shown_marks([tile]),
        "shown_label": shown_label(image),
        "answers": image.answers.select_related("user", "category").order_by("id"),
        "items": queue and queue.items.filter(entry=entry).select_related("user").order_by("id"),
        "notes": image.notes.select_related("user"),
        "lacks_row": index < table.size and bool(table.without_row[index]),
        "why": explanations.explanation_of(table, tile),
        **_model_view(table, tile),
    }
    return form_page(request, form, save, "explore/image.html", **context)


def _model_view(table: Table, tile: Tile) -> dict[str, Any]:
    """What the model makes of the entry. Empty until it has been scored."""
    queue, ranker, names = table.queue, table.ranker, table.names
    if not (queue and ranker and tile.predicted):
        return {}
    predicted = table.predicted[tile.entry]
    others = [each for each in arrays.likeliest_classes(ranker)[tile.entry] if each != predicted]
    if predicted == NO_PREDICTION or not ranker.revision.has_scores:
        others = []
    graphs = Graph.objects.filter(revision=ranker.revision, image=tile.image_id)
    graph = graphs.select_related("job").first() or Graph()
    outputs = [names[each] for each in ranker.revision.class_ids]
    return {
        "runners_up": [names[each] for each in others[:RUNNERS_UP]],
        "reason": reasons.of_entry(ranker, tile.entry),
        "theme": tile.is_bug and theme_map(queue).theme_of(tile.entry),
        "graph": graph,
        "drawing": drawing_of(graph.layers, outputs) if graph.is_ready else None,
    }


@require_POST
@logged_as("Asked for an activation graph")
def graph(request: SignedInRequest, pk: int, index: int) -> HttpResponse:
    table, entry = _fetch_entry(request, Queue, pk, index)
    assert table.queue
    with refusal_shown(request):
        request_graph(table.queue, entry)
    return redirect("image", pk, index)


@require_POST
@logged_as("Asked what a model looked at")
def heatmap(request: SignedInRequest, pk: int, index: int) -> HttpResponse:
    table, entry = _fetch_entry(request, Queue, pk, index)
    assert table.queue
    with refusal_shown(request):
        explanations.request_heatmap(table.queue, entry)
    return redirect(_page_of(table, index) + "#why")


@require_POST
@logged_as("Asked for the nearest labelled images")
def nearest(request: SignedInRequest, pk: int, index: int, kind: Kind = Queue) -> HttpResponse:
    table, _ = _fetch_entry(request, kind, pk, index)
    with refusal_shown(request):
        explanations.request_nearest(table)
    return redirect(_page_of(table, index) + "#why")


def _page_of(table: Table, index: int) -> str:
    return reverse("image" if table.queue else "pool-image", args=[table.source.pk, index])


@require_POST
def correct_label(
    request: SignedInRequest, pk: int, index: int, kind: Kind = Queue
) -> HttpResponse:
    table, entry = _fetch_entry(request, kind, pk, index)
    back = _page_of(table, index)
    with refusal_shown(request):
        verdict = verdict_named(table.pool.project_id, request.POST.get("verdict", ""))
        if save_review(request, entry.image, verdict.outcome, verdict.text, back=back):
            messages.success(
                request, "Saved as a review, which wins over the image's other answers."
            )
    return redirect(back)
