"""The map's points and the heat map of their distances. Labels are today's, whatever its age."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from django.urls import reverse

from labelapp.core.cases.selectors import TOP_LEVEL, Case, bugs_among
from labelapp.core.pools.entries import pool_entries
from labelapp.core.ranking.models import Queue
from prioritization.exploring.distances import mean_distances

_FOLDERS = 5

Points = dict[int, list[float]]


def scatter_data(queue: Queue, points: Points, cases: Sequence[Case]) -> dict[str, Any]:
    """The points of each kind, for static/js/explore/map.js."""
    case_of = {case.entry: case for case in cases}
    kinds: dict[str, list[dict[str, Any]]] = {"unlabelled": [], "right": [], "bug": []}
    entries = pool_entries(queue.pool).filter(index__in=points).order_by("index")
    for index, file_name in entries.values_list("index", "file_name"):
        kind, lines = "unlabelled", [file_name]
        if case := case_of.get(index):
            kind = "bug" if case.is_bug else "right"
            lines += [f"Label: {case.label}", f"Predicted: {case.predicted}"]
        x, y = (round(each, 2) for each in points[index])
        url = reverse("image", args=[queue.pk, index])
        kinds[kind].append({"x": x, "y": y, "lines": lines, "url": url})
    return kinds


class Distance(NamedTuple):
    mean: float | None  # None within a set of one point
    shade: float  # 1 for the nearest


class DistanceRow(NamedTuple):
    title: str
    points: int
    distances: list[Distance]


def distance_table(points: Points, cases: Sequence[Case]) -> list[DistanceRow]:
    sets = _point_sets(points, [case for case in cases if case.entry in points])
    means = mean_distances([np.array([points[entry] for entry in each]) for each in sets.values()])
    if np.isnan(means).all():
        return []
    shades = np.nan_to_num((np.nanmax(means) - means) / (np.nanmax(means) - np.nanmin(means) or 1))
    cells = np.where(np.isnan(means), np.array(None), means)
    return [
        DistanceRow(title, len(entries), list(map(Distance, cells[row], shades[row].tolist())))
        for row, (title, entries) in enumerate(sets.items())
    ]


def _point_sets(points: Points, cases: list[Case]) -> dict[str, list[int]]:
    """Bugs are split by top folder, which in a stress pool is the paper's kind of failure."""
    bugs = bugs_among(cases)
    folders = [bug.folder.partition("/")[0] for bug in bugs]
    if len(set(folders)) == 1:  # An archive often wraps everything in one folder.
        folders = ["/".join(bug.folder.split("/")[:2]) for bug in bugs]
    named = dict(Counter(folders).most_common(_FOLDERS)) if len(set(folders)) > 1 else {}
    sets = defaultdict(list, Right=[case.entry for case in cases if not case.is_bug])
    for folder, bug in sorted(zip(folders, bugs, strict=True), key=lambda x: x[0] not in named):
        title = "Bugs at the top level" if folder == TOP_LEVEL else f"Bugs in {folder}"
        sets[title if folder in named else "Other bugs" if named else "Bugs"].append(bug.entry)
    sets["Unlabelled"] = list(points.keys() - {case.entry for case in cases})
    return {title: entries for title, entries in sets.items() if entries}
