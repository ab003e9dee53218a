"""What a grid shows of each entry. It reads only those asked for, so any pool costs the same."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import Q
from django.urls import reverse

from labelapp.base.image_urls import image_urls
from labelapp.core.browsing.table import Table
from labelapp.core.cases.models import Status, Tag, Triage
from labelapp.core.labeling.models import Label
from labelapp.core.labeling.settling import label_code
from labelapp.core.ranking.arrays import confidence_of
from prioritization.labels import UNLABELLED, is_bug

_COLUMNS = ("image", "image__digest", "image__width", "image__height")
_UNSETTLED = (Label.State.DISPUTED, Label.State.CANNOT_TELL)


@dataclass(frozen=True)
class Tile:
    entry: int  # its index in the pool
    image_id: int
    file_name: str
    label: str  # empty unless it is settled
    unsettled: str  # "Disputed" or "Cannot tell", if it is
    predicted: str  # empty without a prediction
    confidence: float | None
    earlier: str  # in a comparison: what the old version predicts
    is_bug: bool
    status: str  # of a bug
    tags: list[str]
    image_url: str
    preview_url: str
    thumbnail_url: str
    page_url: str


def tiles_of(table: Table, indices: np.ndarray | Sequence[int]) -> list[Tile]:
    """In the order given, of at most a thousand entries."""
    wanted = [int(each) for each in indices]
    columns = ("index", "file_name", "image__label__state", "image__label__category", *_COLUMNS)
    rows = {
        row[0]: row for row in table.pool.entries.filter(index__in=wanted).values_list(*columns)
    }
    images, model = [row[4] for row in rows.values()], table.queue.model_id if table.queue else None
    triage = Triage.objects.filter(model=model, image__in=images)
    statuses, tags = dict(triage.values_list("image", "status")), defaultdict(list)
    tagged = Tag.objects.filter(Q(model=None) | Q(model=model), image__in=images)
    for image, name, owner in tagged.values_list("image", "name", "model"):
        tags[image].append((name, owner))
    names, route = table.names, "image" if table.queue else "pool-image"
    has_row = ~table.without_row if table.ranker else np.empty(0, bool)

    def tile(index: int) -> Tile:
        _, file_name, state, category, image, *stored = rows[index]
        label, is_scored = label_code(state, category), index < len(has_row) and has_row[index]
        wrong = bool(is_scored) and is_bug(label, int(table.predicted[index]))
        return Tile(
            entry=index,
            image_id=image,
            file_name=file_name,
            label="" if label == UNLABELLED else names[label],
            unsettled=str(Label.State(state).label).capitalize() if state in _UNSETTLED else "",
            predicted=names[table.predicted[index]] if is_scored else "",
            confidence=confidence_of(table.confidences, index) if is_scored else None,
            earlier=names[table.earlier[index]] if is_scored and table.is_comparison else "",
            is_bug=wrong,
            status=statuses.get(image, Status.OPEN.value) if wrong else "",
            tags=sorted({name for name, owner in tags[image] if wrong or owner is None}),
            page_url=reverse(route, args=[table.source.pk, index]),
            **image_urls(image, *stored)._asdict(),
        )

    return [tile(index) for index in wanted]
