"""Relabels from a page, which first says what would change, and asks again if that has changed."""

from collections.abc import Sequence

from django.template.defaultfilters import pluralize

from labelapp.base.locks import lock_project
from labelapp.base.request_state import nothing_to_record
from labelapp.base.transactions import repeatable
from labelapp.core.browsing.table import Table
from labelapp.core.browsing.tiles import tiles_of
from labelapp.core.cases.relabelling import plan_relabelling, relabel, verdict_named
from labelapp.web.questions import Question
from labelapp.web.requests import SignedInRequest
from prioritization.errors import InputError

_AGREED = "agreed"
_PICTURED = 12


@repeatable
def save_labels(request: SignedInRequest, table: Table, entries: Sequence[int]) -> str:
    """Returns what to tell the lead."""
    if not entries:
        raise InputError("Choose at least one image.")
    lock_project(table.pool.project_id)
    verdict = verdict_named(table.pool.project_id, request.POST.get("verdict", ""))
    plan = plan_relabelling(table.pool, entries, verdict)
    if not (count := len(plan.before)):
        nothing_to_record()
        return f"Every chosen image is labelled {verdict.text} already."
    images = f"{count:,} image{pluralize(count)}"
    if request.POST.get(_AGREED) != plan.digest:
        first = tiles_of(table, entries[: 10 * _PICTURED])
        context = {
            "title": f"Label {images} as {verdict.text}?",
            "images": images,
            "plan": plan,
            "tiles": [each for each in first if each.image_id in plan.before][:_PICTURED],
            "has_changed": _AGREED in request.POST,
            "back": request.get_full_path(),
        }
        raise Question("browser/relabel.html", context, _AGREED)
    relabel(request.user, table.pool, plan)
    return f"Labelled {images} as {verdict.text}."
