from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import Exists, Max, OuterRef, Prefetch, prefetch_related_objects
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from labelapp.base.errors import Conflict
from labelapp.core.cases import surveys
from labelapp.core.cases.gallery import Gallery, named_class
from labelapp.core.cases.selectors import Case, bugs_among, cases_of
from labelapp.core.desk.models import Note
from labelapp.core.pools.entries import entries_by_image
from labelapp.core.projects.classes import class_names
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.explore import counts, plots
from labelapp.features.explore.forms import FilterForm, MarkForm
from labelapp.features.explore.marking import save_marks, shown_marks
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.forms import form_page, posted
from labelapp.web.pages import refusal_shown
from labelapp.web.requests import SignedInRequest
from prioritization.classnames import NONE_OF_THESE, whole_number
from prioritization.errors import InputError

ROWS_PER_PAGE = 10
TYPICAL_SHOWN = 6
NOTED_PER_PAGE = 30
FOLDERS_SUGGESTED = 200


def _context(queue: Queue, **more: Any) -> dict[str, Any]:
    return {"project": queue.project, "queue": queue, **more}


def errors(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    cases, survey = cases_of(queue), surveys.survey_of(queue)
    bugs, pairs = bugs_among(cases), counts.pair_counts(cases)
    classes = list(class_names(queue.project_id).values())
    around = ""
    with refusal_shown(request):
        around = named_class(request.GET.get("around", ""), classes)
    confused = Paginator([pair for pair in pairs if pair.is_bug], ROWS_PER_PAGE)
    folders = Paginator(counts.folder_counts(cases), ROWS_PER_PAGE)
    gallery = Gallery(queue, cases)
    context = _context(
        queue,
        labelled=len(cases),
        bugs=len(bugs),
        classes=classes,
        around=around,
        matrix=counts.confusion_matrix(pairs, classes, around),
        pairs=confused.get_page(request.GET.get("pairs")),
        folders=folders.get_page(request.GET.get("folders")),
        statuses=gallery.marks.status_counts(bugs),
        tags=gallery.marks.tag_counts(bugs),
        survey=survey,
        outdated=surveys.why_outdated(survey, queue, cases),
        groups=_group_cards(gallery, surveys.groups_of(survey, bugs)) if survey.is_ready else [],
    )
    return render(request, "explore/errors.html", context)


def _group_cards(gallery: Gallery, groups: list[surveys.Group]) -> list[dict[str, Any]]:
    typical = [bug for group in groups for bug in group.bugs[:TYPICAL_SHOWN]]
    tiles = gallery.tiles(typical)
    return [
        {
            "number": group.number,
            "bugs": len(group.bugs),
            "commonest": counts.pair_counts(group.bugs)[0],
            "tiles": [tile for tile in tiles if tile.group == group.number],
        }
        for group in groups
    ]


@logged_as("Triaged bugs")
def gallery_page(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    gallery, filters = Gallery(queue, cases_of(queue)), FilterForm(data=request.GET)
    matching: list[Case] = []
    if filters.is_valid():
        try:
            matching = gallery.matching(filters.filters(), filters.cleaned_data["show"] or "bugs")
        except InputError as error:
            filters.add_error(None, str(error))
    bugs = bugs_among(matching)
    ticked = [n for n in map(whole_number, request.POST.getlist("entry")) if n is not None]
    form = MarkForm(**posted(request))

    def save(values: dict[str, Any]) -> str:
        entries = ticked
        if seen := request.POST.get("all_of"):
            if seen != str(len(bugs)):
                raise Conflict(f"The bugs that match have changed: there are now {len(bugs):,}.")
            entries = [bug.entry for bug in bugs]
        marked = save_marks(request, form, queue, gallery.cases, entries)
        messages.success(request, f"Updated {marked:,} bug{pluralize(marked)}.")
        return request.get_full_path()

    tiles = gallery.page(matching, request.GET.get("page"))
    context = _context(
        queue,
        filters=filters,
        tiles=tiles,
        shown=shown_marks(tiles),
        matching_bugs=len(bugs),
        ticked=ticked,
        classes=[*class_names(queue.project_id).values(), NONE_OF_THESE],
        folders=[folder.name for folder in counts.folder_counts(gallery.cases)[:FOLDERS_SUGGESTED]],
        tags=gallery.marks.tags_in_use,
    )
    return form_page(request, form, save, "explore/gallery.html", **context)


def map_page(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    cases, survey = cases_of(queue), surveys.survey_of(queue)
    points = surveys.points_of(survey)
    context = _context(
        queue,
        survey=survey,
        outdated=surveys.why_outdated(survey, queue, cases),
        per_kind=surveys.POINTS_PER_KIND,
        scatter=points and plots.scatter_data(queue, points, cases),
        distances=plots.distance_table(points, cases),
    )
    return render(request, "explore/map.html", context)


@require_POST
@logged_as("Asked for the map and groups")
def survey(request: SignedInRequest, pk: int) -> HttpResponse:
    with refusal_shown(request):
        surveys.request_survey(fetch(request.user, Queue, pk, Role.LEAD))
    return redirect("error-map" if "map" in request.POST else "errors", pk)


def notes(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    entries = entries_by_image(queue.pool)
    noted = Note.objects.filter(Exists(entries.filter(image=OuterRef("image"))))
    newest_first = noted.values("image").annotate(newest=Max("id")).order_by("-newest")
    page: Page = Paginator(newest_first, NOTED_PER_PAGE).get_page(request.GET.get("page"))
    ids = [row["image"] for row in page]
    shown = entries.filter(image__in=ids).select_related("image").order_by("-index")
    firsts = {entry.image_id: entry for entry in shown}
    page.object_list = listed = [firsts[each] for each in ids]
    prefetch_related_objects(listed, Prefetch("image__notes", Note.objects.select_related("user")))
    return render(request, "explore/notes.html", _context(queue, entries=page))
