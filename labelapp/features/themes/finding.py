"""Finds a queue's themes from its stored signals, in ranking workers only."""

import numpy as np

from labelapp.base import columns, files
from labelapp.base.locks import lock_project
from labelapp.core.browsing.table import Table
from labelapp.core.cases.models import Grouping, Theme
from labelapp.core.cases.themes import basis_of, theme_map
from labelapp.core.jobs.worker import Work
from labelapp.core.labeling.evidence import results_of
from labelapp.core.labeling.selectors import label_array
from labelapp.core.ranking.models import Queue
from labelapp.core.ranking.stored_signals import has_signals, stored_signals
from labelapp.features.themes.naming import made_names
from prioritization.exploring.themes import LIKELY, Themes, find_themes, successors

_ANCHORS = 50


def group_queue(work: Work, *, queue_id: int) -> None:
    # A lead may name a theme meanwhile. Then this starts again, and keeps that one too.
    while not _try_grouping(work, Queue.objects.get(pk=queue_id)):
        pass


def _try_grouping(work: Work, queue: Queue) -> bool:
    if not has_signals(queue):
        return True  # It is being scored again. Whoever still waits will ask anew.
    basis, table, evidence = basis_of(queue), Table(queue), results_of(queue).evidence
    assert table.ranker
    assert evidence
    signals, kept = stored_signals(queue), _kept(queue)
    labels = label_array(queue.pool, table.ranker.revision.class_ids)[: table.size]
    anchors = [np.array(each.anchors, np.int64) for each in kept]
    found = find_themes(signals, labels, evidence.hidden_bugs, kept=anchors)
    members = [_core(found, number) for number in range(found.count)]
    names = made_names(table, signals, members)

    earlier = theme_map(queue)
    free = {pk: each for pk, each in earlier.themes.items() if not each.is_kept}
    heirs = successors(earlier.theme_ids(table.size), list(free), members[len(kept) :])
    rows = kept + [free[x] if x else Theme(project=queue.project, queue=queue) for x in heirs]
    stored = {"number": found.number, "typicality": found.typicality}
    file = columns.save(f"queues/{queue.pk}", stored)
    with work.atomic():
        lock_project(queue.project_id)
        if _kept(queue) != kept:
            files.delete_on_commit(file)
            return False
        for theme, name, entries in zip(rows, names, members, strict=True):
            _save(theme, name, entries)
        queue.themes.exclude(pk__in=[each.pk for each in rows]).delete()
        grouping = Grouping.objects.get(queue=queue)
        files.delete_on_commit(grouping.previous_file)
        Grouping.objects.filter(pk=grouping.pk).update(
            format_version=Grouping.FORMAT_VERSION,
            basis=basis,
            bugs=int(evidence.tally.is_bug.sum()),
            theme_ids=[each.pk for each in rows],
            file=file,
            previous_file=grouping.file,
        )
    return True


def _core(found: Themes, number: int) -> np.ndarray:
    """Its confirmed and likely bugs, if it has any."""
    likely = found.members(number, LIKELY)
    return likely if len(likely) else found.members(number)


def _kept(queue: Queue) -> list[Theme]:
    return list(queue.themes.filter(is_kept=True).order_by("id"))


def _save(theme: Theme, name: str, entries: np.ndarray) -> None:
    """Never the fields that a lead sets."""
    theme.made_name = name or theme.made_name
    if not theme.is_kept:
        theme.anchors = entries[:_ANCHORS].tolist()
    theme.save(update_fields=["made_name", "anchors"] if theme.pk else None)
