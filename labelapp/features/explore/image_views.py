"""The page of one entry of a queue."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.core.cases.gallery import Gallery
from labelapp.core.cases.models import Graph
from labelapp.core.cases.selectors import cases_of
from labelapp.core.labeling.models import Label, Outcome
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Entry
from labelapp.core.projects.classes import class_names
from labelapp.core.projects.models import Role
from labelapp.core.ranking import arrays, reasons
from labelapp.core.ranking.models import Queue
from labelapp.features.explore.forms import MarkForm
from labelapp.features.explore.graphs import drawing_of, request_graph
from labelapp.features.explore.marking import save_marks, shown_marks
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.forms import form_page, posted
from labelapp.web.pages import refusal_shown
from labelapp.web.requests import SignedInRequest
from labelapp.web.reviews import save_review, shown_label
from prioritization.classnames import whole_number
from prioritization.errors import InputError
from prioritization.labels import NO_PREDICTION, NO_PREDICTION_NAME

RUNNERS_UP = 3


def _fetch_entry(request: SignedInRequest, pk: int, index: int) -> tuple[Queue, Entry]:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    entry = pool_entries(queue.pool).filter(index=index).select_related("image").first()
    if entry is None:
        raise Http404(f"This queue's pool has no entry {index}.")
    return queue, entry


@logged_as("Triaged bugs")
def image_page(request: SignedInRequest, pk: int, index: int) -> HttpResponse:
    queue, entry = _fetch_entry(request, pk, index)
    form = MarkForm(**posted(request))

    def save(values: dict[str, Any]) -> str:
        save_marks(request, form, queue, gallery.cases, [index])
        return request.path

    image, names = entry.image, class_names(queue.project_id)
    gallery = Gallery(queue, cases_of(queue, [index]))
    tiles = gallery.tiles(gallery.cases)
    context = {
        "project": queue.project,
        "queue": queue,
        "entry": entry,
        "classes": names,
        "label": Label.objects.filter(image=image).select_related("category").first(),
        "tile": next(iter(tiles), None),
        "shown": shown_marks(tiles),
        "shown_label": shown_label(image),
        "tags": gallery.marks.tags_in_use,
        "answers": image.answers.select_related("user", "category").order_by("id"),
        "items": queue.items.filter(entry=entry).select_related("user").order_by("id"),
        "notes": image.notes.select_related("user"),
        **_model_view(queue, entry, names),
    }
    return form_page(request, form, save, "explore/image.html", **context)


def _model_view(queue: Queue, entry: Entry, names: dict[int, str]) -> dict[str, Any]:
    """What the model makes of the entry. Empty until it has been scored."""
    ranker = queue.ranker
    if ranker is None or entry.index >= arrays.scored(ranker):
        return {}
    predicted = arrays.predicted_classes(ranker)[entry.index]
    names = names | {NO_PREDICTION: NO_PREDICTION_NAME}
    others = [each for each in arrays.likeliest_classes(ranker)[entry.index] if each != predicted]
    graphs = Graph.objects.filter(revision=ranker.revision, image=entry.image)
    graph = graphs.select_related("job").first() or Graph()
    outputs = [names[each] for each in ranker.revision.class_ids]
    return {
        "predicted": names[predicted],
        "earlier": queue.is_comparison and names[arrays.baseline_classes(ranker)[entry.index]],
        "confidence": float(arrays.confidences(ranker)[entry.index]),
        "runners_up": [names[each] for each in others[:RUNNERS_UP] if predicted != NO_PREDICTION],
        "reason": reasons.of_entry(ranker, entry.index),
        "graph": graph,
        "drawing": drawing_of(graph.layers, outputs) if graph.is_ready else None,
    }


@require_POST
@logged_as("Asked for an activation graph")
def graph(request: SignedInRequest, pk: int, index: int) -> HttpResponse:
    with refusal_shown(request):
        request_graph(*_fetch_entry(request, pk, index))
    return redirect("image", pk, index)


@require_POST
def correct_label(request: SignedInRequest, pk: int, index: int) -> HttpResponse:
    queue, entry = _fetch_entry(request, pk, index)
    verdict = request.POST.get("verdict", "")  # a class's id, or an outcome that has no class
    name = class_names(queue.project_id).get(whole_number(verdict) or 0, "")
    back = reverse("image", args=[pk, index])
    with refusal_shown(request):
        if not name and verdict not in (Outcome.NONE_OF_THESE, Outcome.CANNOT_TELL):
            raise InputError("Choose one of the project's classes, or another answer.")
        outcome = Outcome.CLASS if name else Outcome(verdict)
        if save_review(request, entry.image, outcome, name, back=back):
            messages.success(
                request, "Saved as a review, which wins over the image's other answers."
            )
    return redirect(back)
