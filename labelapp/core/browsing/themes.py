"""A theme as a filter: its bugs by today's labels, and the unlabelled images that resemble them."""

import numpy as np

from labelapp.core.browsing.facets import Codes
from labelapp.core.browsing.labels import STATES
from labelapp.core.browsing.table import Table
from labelapp.core.cases.models import Theme
from labelapp.core.cases.themes import OTHER, ThemeMap, theme_map
from labelapp.core.labeling.models import Label
from prioritization.classnames import whole_number
from prioritization.errors import InputError

_NOT_A_BUG = -1


def clean(table: Table, value: str) -> str:
    """A comparison takes the themes of any queue on its pool."""
    if (number := whole_number(value)) == OTHER and not table.is_comparison:
        return str(OTHER)
    own = Theme.objects.filter(queue__pool=table.pool)
    own = own if table.is_comparison else own.filter(queue=table.queue)
    if (theme := own.filter(pk=number or OTHER).first()) is None:
        raise InputError(f"This queue has no theme {value[:20]!r}. Its bugs may be in others now.")
    return str(theme.merged_into_id or theme.pk)


def title_of(value: str) -> str:
    theme = Theme.objects.filter(pk=int(value)).first()
    return theme.title if theme else "In no theme"


def members(table: Table, value: str) -> np.ndarray:
    """The most typical first. In a comparison: all that resemble it, since some may be fixed."""
    assert table.queue
    owner = Theme.objects.filter(pk=int(value)).values_list("queue", flat=True).first()
    found = theme_map(owner or table.queue)
    ids = found.theme_ids(table.size) if table.is_comparison else member_ids(table, found)
    return typical_first(found, np.flatnonzero(ids == int(value)), table.size)


def members_by_theme(table: Table) -> Codes:
    assert table.queue
    found = theme_map(table.queue)
    names = {pk: str(pk) for pk in (*found.themes, OTHER)} if found.themes else {}
    return Codes(member_ids(table, found), names)


def member_ids(table: Table, found: ThemeMap) -> np.ndarray:
    """By entry: its theme's id, unless it is known not to be a bug. OTHER has only bugs."""
    is_open = ~table.is_labelled & (table.labels.states != STATES[Label.State.CANNOT_TELL])
    ids = found.theme_ids(table.size)
    return np.where(table.is_bug | (is_open & (ids != OTHER)), ids, _NOT_A_BUG)


def typical_first(found: ThemeMap, entries: np.ndarray, size: int) -> np.ndarray:
    return entries[np.argsort(-found.typicality(size)[entries], kind="stable")]
