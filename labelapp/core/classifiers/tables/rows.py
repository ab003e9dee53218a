"""Stores a table's rows, and finds those of some images, in workers only."""

import functools
import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from django.db.models import QuerySet

from labelapp.base import columns, files
from labelapp.core.classifiers.models import Revision, TablePart
from prioritization.exchange.predictions.reading import PredictionTable
from prioritization.labels import NO_ROW

# For each row: the image that it belongs to, and that image under the name by which it was found.
# A row has zeros until then, and keeps the second if the image had a row already.
LINK = np.dtype([("image", "<u8"), ("entry", "<u8")])


def with_files(part: TablePart, table: PredictionTable, class_ids: Sequence[int]) -> TablePart:
    """`class_ids` are those of the table's outputs. The part has yet to be saved."""
    stored = {"class_id": np.array(class_ids, np.int32)[table.predicted]}
    stored["confidence"] = table.confidence
    if table.logits is not None:
        stored["logits"] = table.logits
    part.rows, part.file = len(table.file_names), columns.save("tables", stored)
    part.names_file = files.save("tables", json.dumps(table.file_names).encode())
    return part


def parts_of(revision: Revision) -> QuerySet[TablePart]:
    return revision.model.table_parts.filter(number__lte=revision.number).order_by("number")


def names_in(parts: Iterable[TablePart]) -> list[str]:
    return [name for part in parts for name in json.loads(files.read(part.names_file))]


def said_in(parts: Sequence[TablePart]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's class id, and its confidence."""
    stored = [columns.of(part.file) for part in parts]
    ids = np.concatenate([each["class_id"][:] for each in stored])
    return ids, np.concatenate([each["confidence"][:] for each in stored])


def links_in(parts: Iterable[TablePart]) -> np.ndarray:
    stored = (bytes(part.links).ljust(part.rows * LINK.itemsize, b"\0") for part in parts)
    return np.frombuffer(b"".join(stored), LINK).copy()


def links_to(entries: Iterable[tuple[str, str]]) -> np.ndarray:
    """From each one's file name and digest. A digest outlives its image's row, and no key is 0."""

    def link(name: str, digest: str) -> tuple[int, int]:
        both = hashlib.sha256(f"{digest}{name}".encode()).hexdigest()
        return int(digest[:16], 16) | 1, int(both[:16], 16) | 1

    return np.fromiter((link(*each) for each in entries), LINK)


def named_images(entries: QuerySet[Any]) -> QuerySet[Any, tuple[str, str]]:
    """Of a pool's or a suite's entries."""
    return entries.order_by("index").values_list("file_name", "image__digest")


class RowFinder:
    def __init__(self, links: np.ndarray) -> None:
        rows = np.flatnonzero(links["entry"])
        found = (np.unique(links[key][rows], return_index=True) for key in ("image", "entry"))
        self._sorted = [(keys, rows[firsts]) for keys, firsts in found]

    def rows_of(self, wanted: np.ndarray) -> np.ndarray:
        """An entry's own row, or else its image's, or NO_ROW."""
        found = np.full(len(wanted), NO_ROW)
        for key, (keys, rows) in zip(("image", "entry"), self._sorted, strict=True):
            if len(keys):
                places = keys.searchsorted(wanted[key]).clip(max=len(keys) - 1)
                found = np.where(keys[places] == wanted[key], rows[places], found)
        return found


def given_for(
    revision: Revision, entries: QuerySet[Any]
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """As `prioritization.signals.tables.Given`, by the rows that `match_rows` has found."""
    parts = tuple(parts_of(revision).values_list("pk", "file", "rows", "matched"))
    rows = _finder(parts).rows_of(links_to(named_images(entries)))
    output_of = {class_id: output for output, class_id in enumerate(revision.class_ids)}
    predicted, confidence = np.full(len(rows), NO_ROW), np.full(len(rows), np.nan, np.float32)
    logits = np.zeros((len(rows), len(output_of)), np.float32) if revision.has_scores else None
    for _, file, count, _ in parts:
        if (is_own := (rows >= 0) & (rows < count)).any():
            stored, own = columns.of(file), rows[is_own]
            predicted[is_own] = [output_of[each] for each in stored["class_id"][own].tolist()]
            confidence[is_own] = stored["confidence"][own]
            if logits is not None:
                logits[is_own] = stored["logits"][own]
        rows = rows - count
    return predicted, confidence, logits


@functools.lru_cache(maxsize=2)  # a worker keeps it between chunks
def _finder(parts: tuple[tuple[int, str, int, int], ...]) -> RowFinder:
    stored = TablePart.objects.filter(pk__in=[each[0] for each in parts])
    return RowFinder(links_in(stored.order_by("number")))
