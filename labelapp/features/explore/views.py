from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Exists, Max, OuterRef, Prefetch, prefetch_related_objects
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from labelapp.core.browsing.listing import Listing
from labelapp.core.browsing.table import Table
from labelapp.core.cases import surveys
from labelapp.core.cases.selectors import bugs_among, cases_of
from labelapp.core.desk.models import Note
from labelapp.core.pools.entries import entries_by_image
from labelapp.core.projects.classes import class_names
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.explore import counts, plots
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.pages import refusal_shown
from labelapp.web.requests import SignedInRequest
from prioritization.classnames import match_class

ROWS_PER_PAGE = 10
NOTED_PER_PAGE = 30


def _context(queue: Queue, **more: Any) -> dict[str, Any]:
    return {"project": queue.project, "queue": queue, **more}


def errors(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    cases = cases_of(queue)
    bugs, pairs = bugs_among(cases), counts.pair_counts(cases)
    classes = list(class_names(queue.project_id).values())
    around = ""
    with refusal_shown(request):
        if asked := request.GET.get("around"):
            around = classes[match_class(asked, classes)]
    confused = Paginator([pair for pair in pairs if pair.is_bug], ROWS_PER_PAGE)
    folders = Paginator(counts.folder_counts(cases), ROWS_PER_PAGE)
    listing = Listing(Table(queue), {"show": ["bugs"]})
    context = _context(
        queue,
        labelled=len(cases),
        bugs=len(bugs),
        classes=classes,
        around=around,
        matrix=counts.confusion_matrix(pairs, classes, around),
        pairs=confused.get_page(request.GET.get("pairs")),
        folders=folders.get_page(request.GET.get("folders")),
        statuses=listing.counts("status"),
        tags=[(tag, count) for tag, count in listing.counts("tag").items() if count],
    )
    return render(request, "explore/errors.html", context)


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
@logged_as("Asked for the map")
def survey(request: SignedInRequest, pk: int) -> HttpResponse:
    with refusal_shown(request):
        surveys.request_survey(fetch(request.user, Queue, pk, Role.LEAD))
    return redirect("error-map", pk)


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
