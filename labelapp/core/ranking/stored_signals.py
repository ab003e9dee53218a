"""The first stage's signals and the embeddings behind a queue's present ranking."""

from copy import copy

from labelapp.base.errors import Conflict
from labelapp.core.jobs.failures import refuse_failure
from labelapp.core.ranking import arrays, shards
from labelapp.core.ranking.models import Queue, Ranker
from labelapp.core.ranking.second_opinion import embedded_in, pool_embeddings
from prioritization.signals.store import Signals


def has_signals(queue: Queue) -> bool:
    """Whether those behind its ranker are all there. They are not while it is scored again."""
    ranker = queue.ranker
    return bool(ranker and not ranker.saw_other_pixels and ranker.revision == queue.model.revision)


def require_signals(queue: Queue) -> Ranker:
    if queue.ranker is None or not has_signals(queue):
        refuse_failure(queue.job, "The images could not be scored.")
        raise Conflict("The images are being scored. Ask again when they have been.")
    return queue.ranker


def stored_signals(queue: Queue) -> Signals:
    """Of the entries that have a prediction. For workers only, as it reads them all."""
    ranker, pool = require_signals(queue), copy(queue.pool)
    pool.size = arrays.scored(ranker)
    signals = shards.pool_signals(ranker.revision, pool, ranker.stages[:1])
    for embedded in embedded_in(queue.encoder, [pool]):
        signals |= pool_embeddings(embedded, pool)
    return signals
