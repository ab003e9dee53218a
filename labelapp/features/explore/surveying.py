"""Computes a queue's map and groups from its stored signals, in ranking workers only."""

import numpy as np

from labelapp.base.errors import Conflict
from labelapp.core.cases.models import Survey
from labelapp.core.cases.selectors import cases_of
from labelapp.core.cases.surveys import POINTS_PER_KIND, Kind, fingerprint_of, kinds_of
from labelapp.core.jobs.worker import Work
from labelapp.core.ranking import arrays, shards
from labelapp.core.ranking.models import Queue
from prioritization.exploring.groups import similar_groups
from prioritization.exploring.maps import balanced_sample, map_points
from prioritization.signals import store
from prioritization.signals.store import Signals


def survey_queue(work: Work, *, queue_id: int) -> None:
    queue = Queue.objects.get(pk=queue_id)
    ranker = queue.ranker
    assert ranker
    if ranker.saw_other_pixels:
        raise Conflict("Some images are being scored again. Ask again when they have been.")
    kinds = kinds_of(cases_of(queue), len(arrays.predicted_classes(ranker)))
    actgraph, hidden = _features(
        shards.pool_signals(ranker.revision, queue.pool, ranker.stages[:1])
    )
    mapped = balanced_sample(kinds, per_kind=POINTS_PER_KIND if actgraph.shape[1] else 0)
    bugs = np.flatnonzero(kinds == Kind.BUG)
    groups = similar_groups(hidden[bugs])
    typical_first = np.argsort(groups.distance, kind="stable")
    result = {
        "mapped": mapped,
        "points": map_points(actgraph[mapped]) if len(mapped) else np.zeros((0, 2)),
        "grouped": bugs[typical_first].astype(np.uint32),
        "groups": groups.number[typical_first],
    }
    with work.atomic():
        Survey.objects.filter(queue=queue).update(
            format_version=Survey.FORMAT_VERSION,
            revision=ranker.revision,
            size=len(kinds),
            fingerprint=fingerprint_of(kinds),
            arrays=store.to_bytes(result),
        )


def _features(signals: Signals) -> tuple[np.ndarray, np.ndarray]:
    """ActGraph's, and the last hidden layer's. A model without one has its logits stand in."""
    if "actgraph_sketch" in signals:
        return signals["actgraph_sketch"], signals["hidden_sketch"]
    return signals["actgraph"], signals["hidden" if signals["hidden"].shape[1] else "logits"]
