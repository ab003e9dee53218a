"""How each version of a queue's ranker did on the picks that it served."""

from dataclasses import dataclass

import numpy as np

from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.figures import Figures, Range, rauc_range


@dataclass(frozen=True)
class Version:
    version: int
    picks_before: int
    picks: int
    bugs: int
    rauc: Range | None


def version_figures(queue: Queue, figures: Figures) -> list[Version]:
    """The versions with a labelled pick, oldest first.

    A version's ideal order has the bugs that were still to be found at its first answer: those
    among its own and later picks, and those that others labelled afterwards.
    """
    rankers = list(queue.rankers.order_by("version").values_list("version", "served_before"))
    starts = np.searchsorted(figures.pick_positions, [served for _, served in rankers]).tolist()
    is_bug, label_id = figures.pick_is_bug, figures.answered.label_id
    found_by_others = label_id[figures.passed_over[figures.are_bugs(figures.passed_over)]]
    undecided, versions = figures.undecided, []
    for (version, _), start, stop in zip(rankers, starts, [*starts[1:], len(is_bug)], strict=False):
        if start == stop:
            continue
        own, began = is_bug[start:stop], label_id[figures.picks[start:stop]].min()
        missed = int(is_bug[stop:].sum() + (found_by_others > began).sum())
        rauc = rauc_range(own, None, missed, undecided)
        versions.append(Version(version, start, len(own), int(own.sum()), rauc))
    return versions
