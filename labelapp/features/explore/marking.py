"""Marks bugs from a page, which asks first about those that were marked since it showed them."""

from collections.abc import Iterable, Sequence

from django.http import HttpRequest

from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.cases.gallery import Tile
from labelapp.core.cases.selectors import Case
from labelapp.core.cases.triage import clean_tag, mark_bugs, marks_of, stored_tag
from labelapp.core.ranking.models import Queue
from labelapp.features.explore.forms import MarkForm
from labelapp.web.conflicts import Edit, edits_to_save


def shown_marks(tiles: Iterable[Tile]) -> dict[str, str]:
    """For `{% seen %}`."""
    return {_name(each.case.entry): _text(each.status, each.tags) for each in tiles if each.status}


@repeatable
def save_marks(
    request: HttpRequest, form: MarkForm, queue: Queue, cases: Sequence[Case], entries: list[int]
) -> int:
    """Returns how many bugs were marked."""
    status, add, remove = form.changes()
    added, removed = set(map(clean_tag, add)), set(map(stored_tag, remove))
    lock_project(queue.project_id)
    marks, wanted = marks_of(queue), set(entries)
    edits: dict[int, Edit] = {}
    for case in cases:
        if case.entry in wanted and case.is_bug:
            now, tags = marks.status_of(case), marks.tags_of(case)
            mine = _text(status or now, {*tags, *added} - removed)
            edits[case.entry] = Edit(_name(case.entry), case.file_name, _text(now, tags), mine)
    saved = edits_to_save(request, list(edits.values()), back=request.get_full_path())
    chosen = [each for each in entries if each not in edits or _name(each) in saved]
    if entries and not chosen:
        return 0
    return mark_bugs(queue, chosen, status=status, add_tags=add, remove_tags=remove)


def _name(entry: int) -> str:
    return f"bug-{entry}"


def _text(status: str, tags: Iterable[str]) -> str:
    listed = ", ".join(sorted(tags))
    return status.capitalize() + (listed and f", tagged {listed}")
