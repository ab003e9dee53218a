"""Matches a label file to a pool, several of whose uploads may have used the same names."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from django.conf import settings

from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Pool, Segment
from labelapp.core.projects.classes import class_names
from labelapp.core.projects.models import FormerName
from prioritization.archives.disk_list import DiskList, PagedList
from prioritization.errors import InputError
from prioritization.exchange.label_files import LabelFile, read_labels
from prioritization.exchange.label_map import LabelMap, as_array
from prioritization.exchange.mapping import NeedsMapping
from prioritization.labels import UNLABELLED

# A segment's id, for names as they were in that upload; "all", for names as they are in the pool;
# or None, which is "all" unless that leaves a doubt.
Scope = int | Literal["all"] | None


class NamesInScope:
    """The names that a file's rows are matched to, by position from the entry `start` on."""

    def __init__(self, pool: Pool, scope: Scope) -> None:
        self._pool, self._scope = pool, scope
        entries, self.start, folder = pool_entries(pool), 0, ""
        if isinstance(scope, int):
            segment = pool.segments.get(pk=scope)
            if not segment.is_complete:
                raise InputError(
                    f"{segment.name} was not added to the pool, so it takes no labels."
                )
            entries, self.start, folder = segment.entries, segment.start, segment.folder
        self.entries = entries.order_by("index")
        stored = self.entries.values_list("file_name", flat=True)
        self.names = PagedList(name.removeprefix(folder) for name in stored.iterator())

    def refuse_doubt(self, matched: Collection[int]) -> None:
        if self._scope is None:
            for moved in self._pool.segments.filter(is_complete=True).exclude(folder=""):
                _refuse_doubt(moved, self.names, matched)


def match_labels(path: Path, pool: Pool, scope: Scope) -> LabelFile:
    """Its labels are class positions by entry index. A NeedsMapping's codes are by that too."""
    among = NamesInScope(pool, scope)
    names, start = among.names, among.start
    classes = class_names(pool.project_id)
    positions = {class_id: position for position, class_id in enumerate(classes)}
    former = FormerName.objects.filter(category__in=classes).values_list("name", "category")

    try:
        found = read_labels(
            path,
            names,
            list(classes.values()),
            settings.POOL_LIMITS,
            former_names={name: positions[class_id] for name, class_id in former},
            digests=among.entries.values_list("image__digest", flat=True).iterator(),
        )
    except NeedsMapping as asked:
        codes = asked.proposal.codes
        among.refuse_doubt(LabelMap.of_array(codes.max(axis=0)))
        codes = np.pad(codes, ((0, 0), (start, 0)), constant_values=UNLABELLED)
        raise NeedsMapping(replace(asked.proposal, codes=codes)) from None
    among.refuse_doubt(found.labels)
    labels = np.pad(as_array(found.labels, len(names)), (start, 0), constant_values=UNLABELLED)
    return LabelFile(LabelMap.of_array(labels), found.problems)


def _refuse_doubt(moved: Segment, names: PagedList[str], labelled: Collection[int]) -> None:
    """A file written for the moved upload would give its labels to the images that kept the names.

    One that calls any of those twins by its new name was written for the pool as it is.
    """
    positions = DiskList.keyed((name, position) for position, name in enumerate(names))
    name = None
    for position in range(moved.start, moved.start + moved.size):
        old_name = names[position].removeprefix(moved.folder)
        if twins := positions.with_key(old_name):
            if position in labelled:
                return
            if any(twin in labelled for twin in twins):
                name = min(name or old_name, old_name)
    if name:
        raise InputError(
            f"{name!r} is an image of the pool, and was also the name of {moved.folder + name!r} "
            f"in {moved.name}. Say which upload the labels are for (by API: segment={moved.pk} "
            "for that one, or segment=all for names as they are in the pool)."
        )
