"""Which of the old version's themes the new version fixed."""

from typing import NamedTuple

import numpy as np

from labelapp.core.browsing.table import Table
from labelapp.core.cases.models import Theme
from labelapp.core.cases.themes import current_themes
from labelapp.core.classifiers.exposure import exposure_of
from labelapp.core.jobs.models import Job
from labelapp.core.ranking.models import Queue
from prioritization.exploring.theme_changes import Change, change_among
from prioritization.labels import is_bug


class ThemeChange(NamedTuple):
    theme: Theme
    change: Change


def theme_changes(
    comparison: Queue, old_queue: Queue | None
) -> tuple[list[ThemeChange], Job | None]:
    """The largest first, and the job that is finding them for the first time."""
    if old_queue is None or not (bugs := int(Table(old_queue).is_bug.sum())):
        return [], None
    found, _ = current_themes(old_queue, bugs, unhurried=True)
    if not found.is_found:
        return [], found.grouping.job
    table = Table(comparison)
    was_bug, ids = is_bug(table.labels.classes, table.earlier), found.theme_ids(table.size)
    exposed = exposure_of(*comparison.versions, table.pool, table.size).either

    def change(entries: np.ndarray) -> Change:
        return change_among(was_bug[entries], table.is_bug[entries], exposed[entries])

    rows = [ThemeChange(x, change(np.flatnonzero(ids == pk))) for pk, x in found.themes.items()]
    rows.sort(key=lambda row: -row.change.bugs - row.change.exposed)
    return [row for row in rows if row.change.bugs + row.change.exposed], None
