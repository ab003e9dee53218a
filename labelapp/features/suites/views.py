from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from labelapp.core.projects.classes import STORED_NO_CLASS, label_names
from labelapp.core.projects.models import Project, Role
from labelapp.features.suites import reports
from labelapp.features.suites.forms import FreezeForm, GalleryFilter, RunForm
from labelapp.features.suites.freezing import freeze
from labelapp.features.suites.models import Change, Suite, SuiteRun
from labelapp.features.suites.outcomes import outcomes_of
from labelapp.features.suites.running import start_run
from labelapp.web.access import fetch
from labelapp.web.forms import form_page, posted
from labelapp.web.pages import page_of, project_context
from labelapp.web.requests import SignedInRequest

IMAGES_PER_PAGE = 60
RUNS_PER_PAGE = 20


def suite_list(request: SignedInRequest, pk: int) -> HttpResponse:
    project = fetch(request.user, Project, pk, Role.LEAD)
    context = project_context(request, project) | {"suites": project.suites.order_by("-id")}
    return render(request, "suites/list.html", context)


def new_suite(request: SignedInRequest, pk: int) -> HttpResponse:
    project = fetch(request.user, Project, pk, Role.LEAD)
    return form_page(
        request,
        FreezeForm(project, **posted(request)),
        lambda values: reverse("suite", args=[freeze(request.user, **values).pk]),
        "suites/new.html",
        project=project,
        title="Freeze a regression suite",
        action="Freeze the labels",
    )


def suite_page(request: SignedInRequest, pk: int) -> HttpResponse:
    suite = fetch(request.user, Suite, pk, Role.LEAD)
    page = page_of(request, reports.runs_of(suite), RUNS_PER_PAGE)
    names = label_names(suite.project_id, STORED_NO_CLASS)
    return form_page(
        request,
        RunForm(suite.project, **posted(request)),
        lambda values: reverse("suite-run", args=[start_run(request.user, suite, **values).pk]),
        "suites/suite.html",
        **project_context(request, suite.project),
        suite=reports.suite_report(suite),
        row=suite,
        page=page,
        runs=[(reports.run_report(run, names), run.job) for run in page],
    )


def run_page(request: SignedInRequest, pk: int) -> HttpResponse:
    run = fetch(request.user, SuiteRun, pk, Role.LEAD)
    names = label_names(run.project_id, STORED_NO_CLASS)
    report = reports.run_report(run, names)
    context = {
        "project": run.project,
        "suite": reports.suite_report(run.suite),
        "run": report,
        "job": run.job,
    }
    if result := report.result:
        context |= _gallery(
            request, run, names, False if result.exposed and result.unexposed else None
        )
    return render(request, "suites/run.html", context)


def _gallery(
    request: SignedInRequest, run: SuiteRun, names: dict[int, str], opens_on: bool | None
) -> dict[str, Any]:
    asked = GalleryFilter(data=request.GET)
    if not asked.is_valid() or asked.cleaned_data["class_id"] not in (None, *names):
        raise Http404("This run has no such images.")
    change, class_id = asked.cleaned_data["change"], asked.cleaned_data["class_id"]
    heading = (change or Change.REGRESSED).label
    if not run.baseline_name:
        change, heading = Change.STILL_WRONG, "Wrong"
    outcomes = outcomes_of(run)
    # The page opens on the images that its tiles count.
    exposed = asked.cleaned_data["exposed"] if request.GET.keys() - {"page"} else opens_on
    indices = outcomes.indices(change or Change.REGRESSED, class_id, exposed)
    page = Paginator(indices, IMAGES_PER_PAGE).get_page(request.GET.get("page"))
    return {
        "heading": heading,
        "label": names.get(class_id),
        "exposed": exposed,
        "page": page,
        "images": outcomes.describe(list(page)),
    }
