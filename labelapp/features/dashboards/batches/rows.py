"""What the pages and the API say of each batch."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.utils.text import get_text_list

from labelapp.core.browsing.columns import column_of, uploads_of
from labelapp.core.browsing.table import Table
from labelapp.core.browsing.tiles import Tile, tiles_of
from labelapp.core.labeling.evidence import Results, results_of
from labelapp.core.pools.models import Pool, Segment
from labelapp.core.ranking.models import Queue
from labelapp.core.slices import slices_of
from labelapp.features.dashboards.batches.services import checks_of
from labelapp.features.dashboards.models import BatchCheck
from prioritization.statistics.slices import Slice

_WORDS = {
    "darker": "darker",
    "brighter": "brighter",
    "less_contrast": "lower in contrast",
    "more_contrast": "higher in contrast",
    "smoother": "smoother",
    "busier": "busier",
    "blurred": "blurred",
    "grainy": "grainy",
    "other_colours": "different in colour",
    "other_shapes": "different in shape",
    "new_to_the_model": "unfamiliar to the model",
}
_CHANGES_NAMED = 3


@dataclass(frozen=True)
class Batch:
    table: Table
    segment: Segment
    added_at: datetime
    value: str  # its name, made unique, as the browser's filter `upload` takes it
    check: BatchCheck | None
    figures: Slice | None  # None without a prediction for any of its images

    @property
    def look(self) -> str:
        if self.check is None:
            return "unchecked" if self.segment.start else "first"
        if self.check.changes:
            return "accepted" if self.check.is_accepted else "flagged"
        return "usual" if self.check.is_judged else "too_few"

    @property
    def flagged(self) -> bool:
        return self.look == "flagged"

    @property
    def changes(self) -> list[str]:
        return self.check.changes if self.check else []

    @property
    def changes_in_words(self) -> str:
        return get_text_list([_WORDS[each] for each in self.changes[:_CHANGES_NAMED]], "and")

    @cached_property
    def unfamiliar(self) -> list[Tile]:
        return tiles_of(self.table, self.check.unfamiliar) if self.changes and self.check else []


def batch_rows(source: Pool | Queue, results: Results | None = None) -> list[Batch]:
    """The newest first. A queue's are those that it has scored, with their figures."""
    table = Table(source)
    pool, segments = table.pool, uploads_of(table.pool, table.size)
    if not segments:
        return []
    figures = {}
    if table.queue and table.ranker:
        found = slices_of(table.queue, "upload", results or results_of(table.queue))
        figures = {each.code: each for each in found}
    values, checks = column_of(pool, "upload", table.size).values, checks_of(pool).in_bulk()
    times = dict(pool.segments.values_list("pk", "job__created_at"))
    return [
        Batch(table, each, times[each.pk], values[n], checks.get(each.pk), figures.get(n))
        for n, each in reversed(list(enumerate(segments)))
    ]
