"""Streams a snapshot's rows. Names are read a page at a time, and images one at a time."""

import csv
import io
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from labelapp.core.pools.content import STORED_COLUMNS, Stored, stored_bytes
from labelapp.core.projects.classes import class_names
from labelapp.core.ranking.arrays import confidence_of
from labelapp.features.exports.snapshot import Snapshot
from prioritization.classnames import NONE_OF_THESE
from prioritization.exchange.exports import ExportFormat, ExportRow
from prioritization.exchange.spreadsheet import as_text
from prioritization.labels import NO_CLASS, NO_PREDICTION_NAME, NO_ROW, UNLABELLED

ROWS_PER_QUERY = 900
_IMAGE_COLUMNS = tuple(f"image__{name}" for name in (*STORED_COLUMNS, "width", "height"))


def write(snapshot: Snapshot, indices: np.ndarray, form: ExportFormat) -> Iterator[bytes]:
    names = class_names(snapshot.pool.project_id)
    pages = _pages(snapshot, indices, names, with_images=form.has_images)
    return form.write(chain.from_iterable(pages), list(names.values()))


def write_short_csv(snapshot: Snapshot, indices: np.ndarray) -> Iterator[str]:
    """The columns of export.csv, which programs rely on."""
    yield "file_name,label,predicted,wrong,confidence\r\n"
    names = class_names(snapshot.pool.project_id)
    for page in _pages(snapshot, indices, names, with_images=False):
        text = io.StringIO()
        csv.writer(text).writerows(map(_short_cells, page))
        yield text.getvalue()


def _short_cells(row: ExportRow) -> Iterable[str]:
    known = [as_text(row.file_name), as_text(row.label or "")]
    if row.predicted is None:
        return [*known, "", "", ""]
    wrong = "true" if row.wrong else "false"
    confidence = "" if row.confidence is None else f"{row.confidence:.6f}"
    return [*known, as_text(row.predicted), wrong, confidence]


def _pages(
    snapshot: Snapshot, indices: np.ndarray, classes: dict[int, str], *, with_images: bool
) -> Iterator[list[ExportRow]]:
    names: dict[int, str | None] = {UNLABELLED: None, NO_CLASS: NONE_OF_THESE}
    names |= classes
    predicted, ranking = snapshot.predicted, snapshot.ranking

    def row(label: int, index: int, file_name: str, *stored: Any) -> ExportRow:
        scored = ranking if index < len(predicted) and predicted[index] != NO_ROW else None
        return ExportRow(
            file_name,
            label=names[label],
            predicted=classes.get(predicted[index], NO_PREDICTION_NAME) if scored else None,
            confidence=confidence_of(scored.confidences, index) if scored else None,
            rank=scored.ranks[index] if scored else None,
            score=scored.scores[index] if scored else None,
            image=partial(stored_bytes, Stored(*stored[:-2])) if stored else None,
            size=(stored[-2], stored[-1]) if stored else None,
        )

    columns = ("index", "file_name", *(_IMAGE_COLUMNS if with_images else ()))
    # A query for each page: a cursor held open for a slow download would pin SQLite's log.
    for start in range(0, len(indices), ROWS_PER_QUERY):
        wanted = indices[start : start + ROWS_PER_QUERY]
        entries = snapshot.pool.entries.filter(index__in=wanted.tolist()).values_list(*columns)
        found = {entry[0]: entry for entry in entries}
        pairs = zip(snapshot.labels_of(wanted).tolist(), wanted.tolist(), strict=True)
        yield [row(label, *found[index]) for label, index in pairs]
