"""Why this prediction? What the model looked at, and the nearest labelled images."""

import base64
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from django.db import transaction

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.browsing.table import Table
from labelapp.core.browsing.tiles import Tile, tiles_of
from labelapp.core.cases.models import Heatmap
from labelapp.core.classifiers.tables.needs import require_weights
from labelapp.core.jobs.models import Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.pools.models import Entry
from labelapp.core.pools.pictures import png
from labelapp.core.ranking.models import Queue
from labelapp.core.search import indexes, queries
from labelapp.core.search.waiting import Preparing
from prioritization.labels import NO_PREDICTION

if TYPE_CHECKING:
    from prioritization.exploring.occlusion import OcclusionMap

NEAREST = 8
_LEAST_DROP = 0.05  # in log-odds. Anything smaller, drawn at full strength, would be noise.


@transaction.atomic
def request_heatmap(queue: Queue, entry: Entry) -> None:
    """For the revision whose predictions the queue shows. A map that exists is kept."""
    require_weights(queue.model, "The map")
    if queue.ranker is None:
        raise Conflict("The images have not been scored yet. Ask again when they have been.")
    lock_project(queue.project_id)
    heatmap, _ = Heatmap.objects.get_or_create(revision=queue.ranker.revision, image=entry.image)
    if not heatmap.is_ready and not heatmap.is_under_way:
        step, title = (
            Step(task=Task.COMPUTE_HEATMAP),
            f"Explain the prediction for {entry.file_name}",
        )
        heatmap.job = start_job(queue.project_id, title, [step], heatmap_id=heatmap.pk)
        heatmap.save(update_fields=["job"])


def request_nearest(table: Table) -> None:
    with contextlib.suppress(Preparing):
        indexes.current_index(table.pool, indexes.Kind.LIKENESS)


@dataclass(frozen=True)
class Overlay:
    """For templates/explore/parts/why.html, in the picture's pixels."""

    size: Sequence[int]
    box: str  # an SVG path around what the model sees
    x: float
    y: float
    width: float
    height: float
    is_cropped: bool
    mask: str  # a grey PNG with a pixel for each cell, or empty if no part matters
    where: str  # the strongest cell's place, in words


def overlay_of(found: "OcclusionMap") -> Overlay:
    drops, (left, top, right, bottom) = np.array(found["drops"]), found["box"]
    width, height, mask = right - left, bottom - top, ""
    if drops.max() >= _LEAST_DROP:
        grey = (255 * drops.clip(min=0) / drops.max()).round().astype(np.uint8)
        mask = "data:image/png;base64," + base64.b64encode(png(grey[..., None])).decode()
    down, across = (np.array(np.unravel_index(drops.argmax(), drops.shape)) + 0.5) / drops.shape
    row = ("top", "middle", "bottom")[int(3 * (top + down * height) / found["size"][1])]
    column = ("left", "centre", "right")[int(3 * (left + across * width) / found["size"][0])]
    return Overlay(
        size=found["size"],
        box=f"M{left} {top}H{right}V{bottom}H{left}Z",
        x=left,
        y=top,
        width=width,
        height=height,
        is_cropped=[width, height] != list(found["size"]),
        mask=mask,
        where="centre" if (row, column) == ("middle", "centre") else f"{row} {column}",
    )


def explanation_of(table: Table, tile: Tile) -> dict[str, Any]:
    """Whatever is ready. It starts no work, since preparing a search can take long."""
    stored = indexes.stored_index(table.pool, indexes.Kind.LIKENESS)
    shown: dict[str, Any] = {"index": stored, "has_labels": table.is_labelled.any()}
    if shown["has_labels"] and indexes.is_current(stored, table.pool):
        nearest = queries.nearest_among(stored, tile.entry, table.is_labelled, NEAREST)
        shown["nearest"] = tiles_of(table, nearest)
    if table.ranker and tile.predicted and table.predicted[tile.entry] != NO_PREDICTION:
        heatmaps = Heatmap.objects.filter(revision=table.ranker.revision, image=tile.image_id)
        shown["heatmap"] = heatmap = heatmaps.select_related("job").first() or Heatmap()
        if heatmap.is_ready:
            shown["overlay"] = overlay_of(heatmap.found)
            shown["explained"] = table.names[heatmap.revision.class_ids[heatmap.found["output"]]]
    return shown
