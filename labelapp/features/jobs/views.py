from typing import Any

from django.db.models import Case, QuerySet, When
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labelapp.core.jobs import control, presence
from labelapp.core.jobs.models import Job
from labelapp.core.projects.access import require_site_admin
from labelapp.core.projects.models import Project, Role
from labelapp.core.ranking.models import Queue
from labelapp.web.access import fetch
from labelapp.web.pages import page_of, project_context, refusal_shown
from labelapp.web.questions import confirm
from labelapp.web.requests import SignedInRequest
from labelapp.workflows import retrying


def project_jobs(request: SignedInRequest, pk: int) -> HttpResponse:
    project = fetch(request.user, Project, pk, Role.ADMIN)
    return _jobs_page(request, project.jobs.all(), project_context(request, project))


def site_jobs(request: SignedInRequest) -> HttpResponse:
    require_site_admin(request.user)
    return _jobs_page(request, Job.objects.select_related("project"), {})


def _jobs_page(
    request: SignedInRequest, jobs: QuerySet[Job], context: dict[str, Any]
) -> HttpResponse:
    if (state := request.GET.get("state")) in Job.State.values:
        jobs = jobs.filter(state=state)
    active_first = Case(When(state__in=Job.ACTIVE, then=0), default=1)
    page = page_of(request, jobs.order_by(active_first, "-id"))
    context |= {
        "page": page,
        "rows": [(job, retrying.why_no_retry(job)) for job in page],
        "state": state,
        "states": Job.State.choices,
        "workers": presence.sightings(request.user),
        "lane_warnings": presence.lane_warnings(),
    }
    return render(request, "jobs/jobs.html", context)


@require_POST
def cancel(request: SignedInRequest, pk: int) -> HttpResponse:
    job = fetch(request.user, Job, pk, Role.ADMIN, if_archived=True)
    if job.is_active and job.cleanup:  # Any other can be retried.
        effect = "What it was given is not kept, so you would have to upload or start it anew."
        back = _jobs_url(request, job)
        confirm(request, f"Cancel “{job.title}”?", effect, button="Cancel the job", back=back)
    with refusal_shown(request):
        control.cancel_job(request.user, job)
    return redirect(_jobs_url(request, job))


@require_POST
def retry(request: SignedInRequest, pk: int) -> HttpResponse:
    job = fetch(request.user, Job, pk, Role.ADMIN)
    with refusal_shown(request):
        retrying.retry_job(request.user, job)
    return redirect(_jobs_url(request, job))


def _jobs_url(request: SignedInRequest, job: Job) -> str:
    return (
        reverse("site-jobs") if "site" in request.POST else reverse("jobs", args=[job.project_id])
    )


@require_POST
def rescore(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    with refusal_shown(request):
        retrying.rescore_queue(request.user, queue)
    return redirect("project", queue.project_id)
