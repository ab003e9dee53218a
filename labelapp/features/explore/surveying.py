"""Computes a queue's map from its stored signals, in ranking workers only."""

import numpy as np

from labelapp.base.errors import Conflict
from labelapp.core.cases.models import Survey
from labelapp.core.cases.selectors import cases_of
from labelapp.core.cases.surveys import POINTS_PER_KIND, fingerprint_of, kinds_of
from labelapp.core.jobs.worker import Work
from labelapp.core.ranking import arrays, shards
from labelapp.core.ranking.models import Queue
from prioritization.exploring.maps import balanced_sample, map_points
from prioritization.signals import store


def survey_queue(work: Work, *, queue_id: int) -> None:
    queue = Queue.objects.get(pk=queue_id)
    ranker = queue.ranker
    assert ranker
    if ranker.saw_other_pixels:
        raise Conflict("Some images are being scored again. Ask again when they have been.")
    kinds = kinds_of(cases_of(queue), len(arrays.predicted_classes(ranker)))
    signals = shards.pool_signals(ranker.revision, queue.pool, ranker.stages[:1])
    actgraph = signals["actgraph_sketch" if "actgraph_sketch" in signals else "actgraph"]
    mapped = balanced_sample(kinds, per_kind=POINTS_PER_KIND if actgraph.shape[1] else 0)
    result = {
        "mapped": mapped,
        "points": map_points(actgraph[mapped]) if len(mapped) else np.zeros((0, 2)),
    }
    with work.atomic():
        Survey.objects.filter(queue=queue).update(
            format_version=Survey.FORMAT_VERSION,
            revision=ranker.revision,
            size=len(kinds),
            fingerprint=fingerprint_of(kinds),
            arrays=store.to_bytes(result),
        )
