"""Reads a table of predictions as a model, and rows that are added to it, in workers only."""

from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
from django.conf import settings
from django.db.models import Q

from labelapp.base import files
from labelapp.core.classifiers.models import ModelVersion, Revision, TablePart
from labelapp.core.classifiers.outputs import (
    UnmatchedClasses,
    missing_class_warnings,
    require_classes,
)
from labelapp.core.classifiers.selectors import loaded_revision, with_present_classes
from labelapp.core.classifiers.tables import rows as stored
from labelapp.core.classifiers.tables.matching import match_pool, matched
from labelapp.core.jobs.models import Job
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Pool
from labelapp.core.projects.classes import class_names
from labelapp.workflows.specs.first_classes import take_classes
from labelapp.workflows.specs.revising import make_current
from labelapp.workflows.specs.table_classes import classes_of_table, in_order_of
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError
from prioritization.exchange.mapping import shown
from prioritization.exchange.predictions.reading import (
    CLASSES,
    PredictionTable,
    differ,
    read_predictions,
)
from prioritization.exchange.predictions.scores import LOGITS


def check_table(work: Work, model: ModelVersion, order: list[str] | None, is_mapped: bool) -> None:
    """`order` is a spec's classes, which name numbered ones, as a parent's do without it."""
    if model.revision:  # The step is running again.
        return
    table = _read(model, model.file, order)
    with work.atomic():
        take_classes(model, Spec.parse({"classes": order or _as_classes(model, table)}))
    require_classes(model.project_id, len(table.outputs))
    known: dict[str, int] = {}
    if parent := model.parent and model.parent.revision:
        if parent.model.is_table:
            known = {} if order else dict(parent.description["mapping"])
        else:
            order = order or with_present_classes(parent, {})["classes"]
    if is_mapped:
        known |= dict(model.proposed_classes or ())
    own_ids = classes_of_table(model.project_id, table, known, order or ())
    first = Revision(model=model, number=1, spec={}, created_by=model.created_by)
    first.class_ids = list(dict.fromkeys(own_ids))
    first.description = {"backend": "table", "kind": table.kind, "rows": 0, "mapping": []}
    table = in_order_of(table, own_ids, first.class_ids)
    _add(work, first, TablePart(name=PurePosixPath(model.file).name), table, own_ids)


def _as_classes(model: ModelVersion, table: PredictionTable) -> list[str] | None:
    """For a project that has none. A single class makes no project."""
    return table.outputs if table.outputs[1:] and not model.project.categories.exists() else None


def add_rows(work: Work, *, upload: str, model_id: int, pool_id: int | None, user_id: int) -> None:
    """All of a file's new rows are added, or none."""
    model = ModelVersion.objects.get(pk=model_id)
    if not model.table_parts.filter(job=work.job).exists():
        part = TablePart(name=PurePosixPath(upload).name, for_pool=pool_id)
        _add_new_rows(work, loaded_revision(model), part, upload, user_id)
    if pool_id:
        match_pool(work, loaded_revision(model), Pool.objects.get(pk=pool_id))
    work.spent_files.append(upload)


def discard_rows(job: Job) -> None:
    files.delete_on_commit(job.arguments["upload"])


def _add_new_rows(work: Work, current: Revision, part: TablePart, upload: str, user: int) -> None:
    model, about = current.model, current.description
    table = _read(model, upload, None, may_be_logits=about["kind"] == LOGITS)
    if current.has_scores and table.logits is None:
        raise InputError(f"{model.title} has each class's score, so these rows need them too.")
    try:
        own_ids = classes_of_table(model.project_id, table, dict(about["mapping"]))
    except UnmatchedClasses as error:
        raise InputError(f"{error.cause} Write each class as the project does.") from error
    if current.has_scores:
        table = in_order_of(table, own_ids, current.class_ids)
    else:
        table = replace(table, logits=None)
    earlier = [each for each in stored.parts_of(current) if each.for_pool == part.for_pool]
    table = _without_stored_rows(table, own_ids, earlier) if earlier else table
    if not table.file_names:
        with work.atomic():
            Job.objects.filter(pk=work.job.pk).update(warnings=["Every row was stored already."])
        return
    revision = Revision(model=model, number=current.number + 1, spec={}, created_by_id=user)
    revision.class_ids, revision.description = current.class_ids, about
    _add(work, revision, part, table, own_ids)


def _read(
    model: ModelVersion, file: str, order: list[str] | None, *, may_be_logits: bool = False
) -> PredictionTable:
    classes = list(class_names(model.project_id).values()) or order or ()
    with files.local_path(file) as path:
        return read_predictions(path, classes, settings.POOL_LIMITS, may_be_logits=may_be_logits)


def _without_stored_rows(
    table: PredictionTable, own_ids: list[int], parts: list[TablePart]
) -> PredictionTable:
    """So that a file which only ever grows can be sent again each day."""
    row_of = {name: row for row, name in enumerate(stored.names_in(parts))}
    rows = np.array([row_of.get(name, -1) for name in table.file_names])
    said = np.array(own_ids)[table.predicted], table.confidence
    changes = (rows >= 0) & differ(*said, *(each[rows] for each in stored.said_in(parts)))
    _refuse_changes([table.file_names[row] for row in np.flatnonzero(changes).tolist()])
    return table.only(rows < 0)


def _refuse_changes(names: list[str]) -> None:
    if names:
        raise InputError(
            f"No row was added, since {len(names):,} would change a stored prediction, such as "
            f"that of {shown(names[0])!r}. If the model has changed, upload a new version. If "
            "these are other images, choose their pool, and name them as it does."
        )


def _add(
    work: Work, revision: Revision, part: TablePart, table: PredictionTable, own_ids: list[int]
) -> None:
    model, about = revision.model, revision.description
    if about["kind"] == CLASSES:  # It may predict any class, also one that these rows lack.
        revision.class_ids = list(class_names(model.project_id))
    mapping = dict(about["mapping"]) | dict(zip(table.outputs, own_ids, strict=True))
    revision.description = about | {
        "class_count": len(revision.class_ids),
        "rows": about["rows"] + len(table.file_names),
        "has_confidence": about.get("has_confidence") or bool(np.isfinite(table.confidence).any()),
        "mapping": list(mapping.items()),
        "warnings": missing_class_warnings(model.project_id, revision.class_ids),
    }
    part.model, part.number, part.job = model, revision.number, work.job
    with files.deleted_on_error() as written:
        stored.with_files(part, table, own_ids)
        written += [part.file, part.names_file]
        if revision.number > 1:
            _try_on_pools(revision, part)
        with work.atomic():
            part.save()
            make_current(revision)


def _try_on_pools(revision: Revision, part: TablePart) -> None:
    """A row may name an image in another way than its stored row does."""
    model, parts = revision.model, [*stored.parts_of(revision), part]
    queues = model.project.queues.filter(Q(model=model) | Q(baseline=model))
    pools = [part.for_pool] if part.for_pool else list(queues.values_list("pool", flat=True))
    first = sum(each.rows for each in parts[:-1])
    for pool in Pool.objects.filter(pk__in=pools):
        found = matched(parts, pool_entries(pool), pool.pk, last_wins=True)
        _refuse_changes([name for row, name in found.changes.items() if row >= first])
        if part.for_pool and not found.links["image"][first:].any():
            raise InputError(f"No row was added, since none names an image of {pool.title}.")
