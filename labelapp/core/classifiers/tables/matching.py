"""Gives a table's rows to images, by name and for good, in workers only.

Names repeat from pool to pool, so a row belongs to the first image that it is matched to, and an
image keeps its first prediction.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import QuerySet

from labelapp.core.classifiers.models import ModelVersion, Revision, TablePart
from labelapp.core.classifiers.tables import rows as stored
from labelapp.core.jobs.models import Job
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Entry, Pool
from prioritization.errors import InputError
from prioritization.exchange.file_index import FileIndex
from prioritization.exchange.predictions.matching import no_match, rows_of_files
from prioritization.exchange.predictions.reading import differ
from prioritization.labels import NO_ROW

_NAMES_COMPARED = 400
_OWN_ROWS = "Add rows for these images on the model's page, and choose their pool there."


@dataclass(frozen=True)
class Matched:
    links: np.ndarray  # of every row, with the new ones
    file_names: list[str]  # of the entries
    has_row: np.ndarray  # a mask of them
    taken: int  # those without one, whose name's row belongs to another image
    changes: dict[int, str]  # rows that differ from their image's prediction, with its name


def matched(
    parts: Sequence[TablePart],
    entries: QuerySet[Any],
    pool_id: int | None,
    *,
    last_wins: bool = False,
) -> Matched:
    """Stores nothing. With `last_wins`, the last part's rows come first for any name."""
    named = list(stored.named_images(entries))
    names, own, links = [name for name, _ in named], stored.links_to(named), stored.links_in(parts)
    earlier, counts = stored.RowFinder(links).rows_of(own), [part.rows for part in parts]
    has_row = earlier != NO_ROW
    is_free = np.repeat([x.for_pool in (None, pool_id) for x in parts], counts) & (
        links["image"] == 0
    )
    if has_row.all() and not is_free.any():
        return Matched(links, names, has_row, 0, {})

    row_names, files = stored.names_in(parts), FileIndex(names)
    precedence = [(x.for_pool is not None) + 2 * (last_wins and x is parts[-1]) for x in parts]
    is_here = np.isin(links["image"], own["image"])

    def rows_among(mask: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(mask)
        some = [row_names[row] for row in rows.tolist()]
        found = rows_of_files(some, files, np.repeat(precedence, counts)[rows])
        return np.where(found == NO_ROW, NO_ROW, np.append(rows, 0)[found.clip(min=0)])

    row_of = rows_among(is_free | is_here)
    is_new = (row_of != NO_ROW) & is_free[row_of.clip(min=0)]
    is_named = (row_of != NO_ROW) | (rows_among((links["image"] != 0) & ~is_here) != NO_ROW)
    links[row_of[is_new]] = own[is_new]
    again = np.flatnonzero(is_new & has_row)
    links["entry"][row_of[again]] = 0
    said = stored.said_in(parts)
    differs = differ(*(x[row_of[again]] for x in said), *(x[earlier[again]] for x in said))
    changes = {int(row_of[at]): names[at] for at in again[differs].tolist()}
    has_row = stored.RowFinder(links).rows_of(own) != NO_ROW
    return Matched(links, names, has_row, int((is_named & ~has_row).sum()), changes)


def match_pool(work: Work, revision: Revision, pool: Pool) -> None:
    match_rows(work, revision, pool_entries(pool), pool.title, pool)


def match_rows(
    work: Work, revision: Revision, entries: QuerySet[Any], title: str, pool: Pool | None = None
) -> None:
    """Call it before a model predicts a pool's or a suite's entries. Weights need nothing."""
    model = revision.model
    while model.is_table:
        parts = list(stored.parts_of(revision))
        found = matched(parts, entries, pool.pk if pool else None)
        if not found.has_row.any():
            raise InputError(_why_none(model, title, found, parts))
        warnings = _warnings(model, title, found)
        if pool and not any(part.matched for part in parts):
            warnings += _doubt_of_pool(model, pool, found)
        if _store(work, parts, found.links, warnings):
            return


def _store(work: Work, parts: list[TablePart], links: np.ndarray, warnings: list[str]) -> bool:
    """False if another job has matched rows since these were read."""
    ends = np.cumsum([part.rows for part in parts])
    with work.atomic():
        rows = TablePart.objects.filter(pk__in=[part.pk for part in parts])
        if dict(rows.values_list("pk", "matched")) != {part.pk: part.matched for part in parts}:
            return False
        for part, own in zip(parts, np.split(links, ends[:-1]), strict=True):
            if (count := np.count_nonzero(own["image"])) != part.matched:
                rows.filter(pk=part.pk).update(links=own.tobytes(), matched=count)
        job = Job.objects.get(pk=work.job.pk)
        job.warnings = list(dict.fromkeys([*job.warnings, *warnings]))
        job.save(update_fields=["warnings"])
    return True


def _why_none(model: ModelVersion, title: str, found: Matched, parts: list[TablePart]) -> str:
    cause = f"{model.title} has no row for any image of {title}."
    if found.taken:
        return f"{cause} Its rows belong to other images that have the same names. {_OWN_ROWS}"
    return f"{cause} {no_match(stored.names_in(parts[-1:])[0], found.file_names[0])}"


def _warnings(model: ModelVersion, title: str, found: Matched) -> list[str]:
    """Annotators read these, so they name no file."""
    warnings = []
    if found.taken:
        warnings.append(
            f"Images of {title} that share a name with another image, whose row in {model.title} "
            f"they do not get: {found.taken:,}. {_OWN_ROWS}"
        )
    if found.changes:
        warnings.append(
            f"Rows of {model.title} that give an image of {title} another prediction than it has "
            f"under an earlier row, which stays: {len(found.changes):,}."
        )
    return warnings


def _doubt_of_pool(model: ModelVersion, pool: Pool, found: Matched) -> list[str]:
    """Only whoever started the queue knows which of two pools with the same names is meant."""
    indices = np.flatnonzero(found.has_row)[:_NAMES_COMPARED].tolist()
    own = dict(pool.entries.filter(index__in=indices).values_list("file_name", "image"))
    others = Entry.objects.filter(
        pool__in=pool.project.pools.exclude(pk=pool.pk), file_name__in=own
    )
    twin = others.exclude(image__in=own.values()).select_related("pool").first()
    if twin is None:
        return []
    return [
        f"The rows of {model.title} now belong to the images of {pool.title}, though "
        f"{twin.pool.title} has other images under the same names. If the table is about those, "
        "upload it again and start its queue there."
    ]
