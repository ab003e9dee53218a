from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import prefetch_related_objects
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from labelapp.core.desk.selectors import classes_and_keys
from labelapp.core.labeling import reviewing
from labelapp.core.labeling.models import Outcome
from labelapp.core.pools.models import Entry, Image
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.quality.chosen_gold import choose_gold
from labelapp.features.quality.forms import ReviewForm, SettingsForm
from labelapp.features.quality.people import team_of
from labelapp.features.quality.progress import progress_of
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.forms import edit_page, form_page, posted
from labelapp.web.requests import SignedInRequest
from labelapp.web.reviews import save_review, shown_label
from labelapp.workflows.queues.configuring import configure

DISPUTES_PER_PAGE = 12
LATEST_REVIEWS = 6


@logged_as("Changed a queue's settings")
def queue_settings(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)

    def make_form(**sent: Any) -> SettingsForm:
        queue.refresh_from_db()
        return SettingsForm(queue, **sent)

    def save(values: dict[str, Any]) -> str:
        choose_gold(request.user, queue, values["gold_files"])
        configure(request.user, queue, {k: v for k, v in values.items() if k != "gold_files"})
        messages.success(request, "The settings are saved.")
        return request.path

    context = _context(queue) | progress_of(queue)
    return edit_page(request, queue.project_id, make_form, save, "quality/settings.html", **context)


def review(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)

    def save(values: dict[str, Any]) -> str:
        image = get_object_or_404(Image, pk=values["image"], project_id=queue.project_id)
        outcome = Outcome(values["outcome"] or Outcome.CLASS)
        save_review(request, image, outcome, values["label"], back=request.get_full_path())
        return request.get_full_path()

    entries = reviewing.entries_to_review(queue.pool)
    page = Paginator(entries, DISPUTES_PER_PAGE).get_page(request.GET.get("page"))
    disputed = reviewing.disputed_entries(queue.pool).count()
    context = _context(queue) | {
        "page": page,
        "noun": "dispute" if page.paginator.count == disputed else "image",
        "disputes": _cases(list(page)),
        "latest": _cases(reviewing.last_reviewed(queue.pool, LATEST_REVIEWS)),
        "review": classes_and_keys(request.user, queue.project_id),
        "seconds_waiting": progress_of(queue)["seconds_waiting"],
    }
    return form_page(request, ReviewForm(**posted(request)), save, "quality/review.html", **context)


def _cases(entries: list[Entry]) -> list[tuple[reviewing.Dispute, dict[str, str]]]:
    prefetch_related_objects(entries, "image__notes__user")
    return [(each, shown_label(each.entry.image)) for each in reviewing.with_opinions(entries)]


def people(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    team = team_of(queue)
    context = _context(queue) | {
        "team": team,
        "answers": sum(each.answers for each in team.people),
        "has_gold": any(each.gold.of for each in team.people),
        "has_reviews": any(each.upheld.of for each in team.people),
        "disputed": reviewing.disputed_entries(queue.pool).count(),
    }
    return render(request, "quality/people.html", context)


def _context(queue: Queue) -> dict[str, Any]:
    return {"project": queue.project, "queue": queue}
