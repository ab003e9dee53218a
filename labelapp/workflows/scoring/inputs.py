"""What a queue can be ranked by at this moment, in ranking workers only."""

from dataclasses import astuple, dataclass

import numpy as np

from labelapp.base.errors import Conflict
from labelapp.core.classifiers.models import Revision
from labelapp.core.labeling.selectors import label_array, labelled_entries
from labelapp.core.pools.copies import group_numbers
from labelapp.core.pools.models import Pool
from labelapp.core.pools.sides import is_choosing_sides
from labelapp.core.ranking import shards
from labelapp.core.ranking.cache import cached
from labelapp.core.ranking.models import Queue
from labelapp.core.ranking.peers import Peer, peer_predictions, scored_peers
from labelapp.core.ranking.second_opinion import Embedded, embedded_in, pool_embeddings
from labelapp.core.ranking.stages import stages_of
from prioritization.labels import UNLABELLED
from prioritization.signals.store import Signals


@dataclass(frozen=True)
class Inputs:
    """Stages and peers that are complete for every pool, and whatever embeddings there are."""

    revision: Revision
    pools: list[Pool]
    stages: list[str]
    peers: list[Peer]
    embedded: list[Embedded]  # for each pool, or empty without a second opinion

    @classmethod
    def of(cls, queue: Queue) -> "Inputs":
        revision, pools = queue.model.revision, queue.scored_pools
        stages = revision and shards.complete_stages(revision, pools, stages_of(queue, revision))
        if not revision or not stages:
            raise Conflict(f"The pool has not been scored. {queue.job.error}")
        return cls(revision, pools, stages, scored_peers(queue), embedded_in(queue.encoder, pools))

    @property
    def identity(self) -> list[object]:
        """In JSON types. It changes whenever the signals would."""
        sizes = [(pool.pk, pool.size) for pool in self.pools]
        peers = [peer.revision.pk for peer in self.peers]
        return [self.revision.pk, self.stages, sizes, peers, list(map(astuple, self.embedded))]

    def labels(self) -> list[np.ndarray]:
        """Only an image's first entry counts, or one answer would be learnt from twice."""
        labels, seen = [], np.empty(0, np.int64)
        for pool in self.pools:
            given = label_array(pool, self.revision.class_ids)
            entries = labelled_entries(pool).order_by("index").values_list("index", "image")
            indices, images = np.fromiter(entries.iterator(), (np.int64, 2)).T
            is_first = np.zeros(len(images), bool)
            is_first[np.unique(images, return_index=True)[1]] = True
            given[indices[~is_first | np.isin(images, seen)]] = UNLABELLED
            labels.append(given)
            seen = np.concatenate([seen, images])
        return labels

    def signals(self) -> list[Signals]:
        """The pool's, and then the reference set's if there is one."""
        every = list(map(self._signals_of, self.pools))
        for signals, pool, embedded in zip(every, self.pools, self.embedded, strict=False):
            signals |= pool_embeddings(embedded, pool)
        return every

    def _signals_of(self, pool: Pool) -> Signals:
        signals = shards.pool_signals(self.revision, pool, self.stages)
        if "sketch" in self.stages:
            signals |= _near_duplicates(pool)
        if self.peers:
            signals["peer_predicted"] = peer_predictions(
                self.peers, self.revision, pool, signals["predicted"]
            )
        return signals


def _near_duplicates(pool: Pool) -> Signals:
    key = ("groups", pool.pk, pool.created_at, pool.size, is_choosing_sides(pool.project_id))
    return cached(key, lambda: {"look_alike": group_numbers(pool)})
