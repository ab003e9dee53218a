"""Asks for a queue's themes, and reads which theme each entry resembles."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.utils import timezone

from labelapp.base import columns
from labelapp.base.digests import digest_of
from labelapp.base.errors import Conflict
from labelapp.core.cases.models import Grouping, Theme
from labelapp.core.cases.requests import ranking_of, request_result
from labelapp.core.jobs.failures import has_just_failed
from labelapp.core.jobs.models import Job, Task
from labelapp.core.projects.classes import class_names
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from labelapp.core.ranking.stored_signals import has_signals
from labelapp.core.search.words import words_basis

OTHER = 0  # in place of a theme's id, for what is in none
_MOST_DRIFT = 0.1  # in the number of bugs, for a queue whose ranker is not retrained
_REST = 10  # times as long as the last job took


@dataclass(frozen=True)
class ThemeMap:
    """Its arrays are by entry index. Entries that came after the grouping are in no theme."""

    grouping: Grouping

    @property
    def is_found(self) -> bool:
        return self.grouping.is_ready

    @cached_property
    def themes(self) -> dict[int, Theme]:
        """By id, without those that were merged into another."""
        return {each.pk: each for each in self._wholes if each}

    def theme_of(self, entry: int) -> Theme | None:
        numbers = self._column("number")
        return self._wholes[numbers[entry]] if entry < len(numbers) else None

    def theme_ids(self, size: int) -> np.ndarray:
        ids = np.array([each.pk if each else OTHER for each in self._wholes], np.int64)
        return _resized(ids[self._column("number")], size)

    def typicality(self, size: int) -> np.ndarray:
        return _resized(self._column("typicality"), size)

    @cached_property
    def _wholes(self) -> list[Theme | None]:
        """By stored number: the theme, or the one that it is merged into. The last is for -1."""
        ids = self.grouping.theme_ids if self.is_found else []
        rows = Theme.objects.defer("anchors").in_bulk(ids)
        return [*(rows.get(rows[x].merged_into_id or x) if x in rows else None for x in ids), None]

    def _column(self, name: str) -> np.ndarray:
        if not self.is_found:
            return np.zeros(0, np.int16)
        return arrays.whole(columns.of(self.grouping.file)[name])


def _resized(values: np.ndarray, size: int) -> np.ndarray:
    return np.pad(values[:size], (0, max(0, size - len(values))))


def theme_map(queue: Queue | int) -> ThemeMap:
    stored = Grouping.objects.filter(queue=queue).select_related("job").first()
    return ThemeMap(stored or Grouping())


def basis_of(queue: Queue) -> str:
    """Changes with whatever the themes and their names come from, other than labels."""
    metadata = list(queue.pool.columns.order_by("id").values_list("name", "cells_file"))
    inputs = [ranking_of(queue), class_names(queue.project_id), metadata, words_basis(queue.pool)]
    return digest_of(json.dumps(inputs))


def current_themes(queue: Queue, bugs: int, *, unhurried: bool = False) -> tuple[ThemeMap, bool]:
    """The latest, and whether they are up to date. If they are not, a worker is asked for more.

    A page that refreshes itself is `unhurried`, so that it leaves the worker free for retrains.
    """
    found = theme_map(queue)
    stored = found.grouping
    has_drifted = abs(bugs - stored.bugs) > _MOST_DRIFT * stored.bugs
    if found.is_found and not has_drifted and stored.basis == basis_of(queue):
        return found, True
    if has_signals(queue) and not stored.is_under_way and _has_rested(stored.job, unhurried):
        stored.job = request_themes(queue)
    return found, False


def _has_rested(job: Job | None, unhurried: bool) -> bool:
    if job is None or job.ended_at is None:
        return True
    if job.state != Job.State.DONE:
        return not has_just_failed(job)
    return not unhurried or timezone.now() >= job.ended_at + _REST * (job.ended_at - job.created_at)


def request_themes(queue: Queue) -> Job:
    if queue.ranker is None:
        raise Conflict("The images have not been scored yet. Ask again when they have been.")
    return request_result(Grouping, queue, Task.FIND_THEMES, f"Find the themes of {queue.title}")
