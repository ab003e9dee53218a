"""The project's other models, whose predictions `auto` compares with the tested model's."""

from dataclasses import dataclass

import numpy as np
from django.db.models import Q

from labelapp.core.classifiers.models import Revision
from labelapp.core.jobs.models import Job
from labelapp.core.pools.models import Pool
from labelapp.core.ranking import shards
from labelapp.core.ranking.models import Queue
from labelapp.core.ranking.stages import PREDICTED
from prioritization.labels import NO_CLASS

PEERS_SCORED = 3
_STAGES_WITH_PREDICTIONS = (PREDICTED, "sketch", "forward")


@dataclass(frozen=True)
class Peer:
    revision: Revision
    stages: dict[int, str]  # by pool id: a stage that holds its predictions, where one does


def scored_peers(queue: Queue) -> list[Peer]:
    """Those with predictions on the pool and on the reference set, whoever asked for them."""
    return [peer for peer in _peers(queue) if len(peer.stages) == len(queue.scored_pools)]


def peers_to_score(queue: Queue) -> list[Peer]:
    """A queue asks for each once, so that a model that cannot run is not tried at every retrain.

    A table is never asked: only a person can say that its names mean this pool's images.
    """
    return [
        peer
        for peer in _peers(queue, PEERS_SCORED)
        if len(peer.stages) < len(queue.scored_pools)
        and peer.revision.pk not in queue.peers_tried
        and not peer.revision.model.is_table
    ]


def peer_predictions(
    peers: list[Peer], revision: Revision, pool: Pool, predicted: np.ndarray
) -> np.ndarray:
    """(entries, peers), as outputs of `revision`. A class that it lacks matches none of them.

    A peer that lacks the `predicted` class could never agree, so there it raises no objection.
    """
    output_of = {class_id: output for output, class_id in enumerate(revision.class_ids)}
    columns = []
    for peer in peers:
        outputs = np.array([output_of.get(each, NO_CLASS) for each in peer.revision.class_ids])
        theirs = shards.pool_predictions(peer.revision, pool, peer.stages[pool.pk])[:]
        has_a_say = np.isin(predicted, outputs) & (theirs >= 0)
        columns.append(np.where(has_a_say, outputs[theirs.clip(min=0)], predicted))
    return np.column_stack(columns).astype(np.int32)


def _peers(queue: Queue, newest: int | None = None) -> list[Peer]:
    if not queue.weighs_other_opinions:
        return []
    others = queue.project.model_versions.filter(job__state=Job.State.DONE)
    # A pruned or int8 copy repeats its parent, and would outvote and crowd out real opinions.
    others = others.filter(Q(derivation=None) | Q(parent=None))
    own, peers = queue.model.revision, []
    for model in others.exclude(pk=queue.model_id).order_by("-id")[:newest]:
        revision = model.revision
        assert revision
        if own and set(own.class_ids).isdisjoint(revision.class_ids):
            continue
        stages = {
            pool.pk: complete[0]
            for pool in queue.scored_pools
            if (complete := shards.complete_stages(revision, [pool], _STAGES_WITH_PREDICTIONS))
        }
        peers.append(Peer(revision, stages))
    return peers
