"""Tags images and marks bugs from a page, which asks first about those marked since it opened."""

from collections.abc import Iterable, Sequence
from typing import cast

from django import forms
from django.http import HttpRequest

from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.browsing.table import Table
from labelapp.core.browsing.tiles import Tile, tiles_of
from labelapp.core.cases.models import Status
from labelapp.core.cases.triage import Marking, mark_images
from labelapp.web.conflicts import Edit, edits_to_save, seen_names
from labelapp.web.forms import Form
from prioritization.errors import InputError

_MOST_SHOWN = 1000


def _tags_field(**more: str) -> forms.CharField:
    widget = forms.TextInput({"list": "tags", "autocomplete": "off", **more})
    return forms.CharField(required=False, widget=widget)


class MarkForm(Form):
    add_tags = _tags_field(placeholder="dark, blurred")
    remove_tags = _tags_field()
    new_status = forms.ChoiceField(
        label="Set status", required=False, choices=[("", "As it is"), *Status.choices]
    )

    def marking(self) -> Marking:
        values = self.cleaned_data
        add, remove = (
            [tag for tag in values[key].split(",") if tag.strip()]
            for key in ("add_tags", "remove_tags")
        )
        return Marking.of(cast(Status | None, values["new_status"] or None), add, remove)


def shown_marks(tiles: Iterable[Tile]) -> dict[str, str]:
    """For `{% seen %}`."""
    return {_name(each.entry): _text(each.status, each.tags) for each in tiles}


@repeatable
def save_marks(request: HttpRequest, form: MarkForm, table: Table, entries: Sequence[int]) -> int:
    """Returns how many images were marked."""
    if not entries:
        raise InputError("Choose at least one image.")
    marking, seen = form.marking(), seen_names(request)
    lock_project(table.pool.project_id)
    edits: dict[int, Edit] = {}
    for tile in tiles_of(table, [each for each in entries if _name(each) in seen][:_MOST_SHOWN]):
        status = tile.status and (marking.status or tile.status)
        mine = _text(status, {*tile.tags, *marking.added} - marking.removed)
        now = _text(tile.status, tile.tags)
        edits[tile.entry] = Edit(_name(tile.entry), tile.file_name, now, mine, tile.thumbnail_url)
    saved = edits_to_save(request, list(edits.values()), back=request.get_full_path())
    chosen = [each for each in entries if each not in edits or _name(each) in saved]
    return mark_images(table.source, chosen, marking) if chosen else 0


def _name(entry: int) -> str:
    return f"marks-{entry}"


def _text(status: str, tags: Iterable[str]) -> str:
    listed = ", ".join(sorted(tags))
    if not status:
        return f"Tagged {listed}" if listed else "No tags"
    return status.capitalize() + (listed and f", tagged {listed}")
