"""Which classes the model confuses most, among the bugs found."""

from collections import Counter
from typing import NamedTuple

from labelapp.core.projects.classes import label_names
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.figures import Figures


class Confusion(NamedTuple):
    label: str
    predicted: str
    bugs: int


def commonest_confusions(queue: Queue, figures: Figures, count: int) -> list[Confusion]:
    if queue.ranker is None or not figures.bugs:
        return []
    answered, names = figures.answered, label_names(queue.project_id)
    is_bug = figures.tally.is_bug[answered.index]
    predicted = arrays.predicted_classes(queue.ranker)[answered.index[is_bug]]
    pairs = Counter(zip(answered.label[is_bug].tolist(), predicted.tolist(), strict=True))
    commonest = sorted(pairs, key=lambda pair: (-pairs[pair], pair))[:count]
    return [Confusion(names[label], names[said], pairs[label, said]) for label, said in commonest]
