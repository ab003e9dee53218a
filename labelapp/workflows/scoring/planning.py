"""Splits a queue's scoring into chunks, and ranks after each round so that it opens early."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product

from labelapp.core.classifiers.models import Revision
from labelapp.core.classifiers.selectors import loaded_revision
from labelapp.core.classifiers.tables.matching import match_pool
from labelapp.core.classifiers.tables.needs import require_method
from labelapp.core.jobs.models import Step, Task
from labelapp.core.jobs.services import add_steps, refuse_failed_inputs
from labelapp.core.jobs.worker import Work
from labelapp.core.labeling.retrains import ranking_step
from labelapp.core.pools.models import Pool, Segment
from labelapp.core.ranking.models import Queue
from labelapp.core.ranking.peers import Peer, peers_to_score
from labelapp.core.ranking.second_opinion import MISSING, PARTLY_MISSING
from labelapp.core.ranking.stages import PREDICTED, stages_of
from labelapp.workflows.scoring.disagreements import revisions_of, stage_to_score

_TAPER_FROM_CHUNKS = 8


def plan_scoring(work: Work) -> None:
    queue = Queue.objects.filter(job=work.job).first()
    if queue is None:  # A later job has taken over its scoring.
        return
    refuse_failed_inputs(list(work.job.waits_for.all()))
    require_method(queue.model, queue.method)
    # Read once: a table's later rows have not been matched, and start a job of their own.
    revisions = revisions_of(queue) if queue.is_comparison else [loaded_revision(queue.model)]
    for each, pool in product(revisions, queue.scored_pools):
        match_pool(work, each, pool)
    if queue.is_comparison:
        _add_rounds(work, queue, [list(_chunks_of_both_versions(queue, revisions))], [])
        return
    revision, peers = revisions[0], peers_to_score(queue)
    rounds = [
        list(missing_chunks(revision, queue.scored_pools, stage))
        for stage in stages_of(queue, revision)
    ]
    if peer_chunks := list(_peer_chunks(queue, peers)):
        rounds.append(peer_chunks)
    _add_rounds(work, queue, rounds, peers, then=_embedding_plan(queue))


def plan_new_peers(work: Work, *, queue_id: int) -> None:
    queue = Queue.objects.get(pk=queue_id)
    if peers := peers_to_score(queue):
        _add_rounds(work, queue, [list(_peer_chunks(queue, peers))], peers)


def ranked_rounds(
    queue: Queue, rounds: list[list[Step]], *, first_phase: int, first_turn: int = 0
) -> list[Step]:
    """Each round is ranked while the next is computed."""
    steps: list[Step] = []
    for phase, chunks in enumerate(rounds, start=first_phase):
        for turn, chunk in enumerate(chunks, start=first_turn + len(steps)):
            chunk.phase, chunk.turn = phase, turn
        steps += [*chunks, ranking_step(queue, phase + 1)]
    return steps


def _add_rounds(
    work: Work, queue: Queue, rounds: list[list[Step]], peers: list[Peer], then: Step | None = None
) -> None:
    steps = ranked_rounds(queue, rounds, first_phase=work.step.phase + 1)
    if then:
        then.phase, then.turn = steps[-1].phase, len(steps)
        steps.append(then)
    with work.atomic():
        if not work.job.steps.exclude(pk=work.step.pk).exists():
            add_steps(work.job, steps)
            tried = [*queue.peers_tried, *(peer.revision.pk for peer in peers)]
            Queue.objects.filter(pk=queue.pk).update(peers_tried=tried)


def missing_chunks(
    revision: Revision, pools: Sequence[Pool], stage: str, if_it_fails: str = ""
) -> Iterator[Step]:
    sizes = {pool.pk: pool.size for pool in pools}
    for segment in Segment.objects.filter(pool__in=pools, is_complete=True):
        if revision.model.is_table and segment.start >= sizes[segment.pool_id]:
            continue  # It came after the rows were matched, and has started a job of its own.
        shards = revision.shards.filter(segment=segment, stage=stage)
        scored = set(shards.values_list("start", flat=True))
        for start, stop in _chunk_bounds(segment):
            if start not in scored:
                yield Step(
                    task=Task.SCORE_CHUNK,
                    arguments={
                        "revision_id": revision.pk,
                        "segment_id": segment.pk,
                        "stage": stage,
                        "start": start,
                        "stop": stop,
                    },
                    weight=stop - start,
                    if_it_fails=if_it_fails,
                )


def _chunk_bounds(segment: Segment) -> Iterator[tuple[int, int]]:
    """A long segment ends in quarter chunks, so that its workers finish together.

    Stored shards have these bounds, and a later stage reads an earlier one's: never change them.
    """
    end, size = segment.start + segment.size, segment.chunk_size
    starts = list(range(segment.start, end, size))
    if len(starts) >= _TAPER_FROM_CHUNKS:
        starts[-2:] = range(starts[-2], end, max(1, size // 4))
    return pairwise([*starts, end])


def _chunks_of_both_versions(queue: Queue, revisions: Sequence[Revision]) -> Iterator[Step]:
    for revision in revisions:
        yield from missing_chunks(revision, [queue.pool], stage_to_score(revision, queue.pool))


def _peer_chunks(queue: Queue, peers: list[Peer]) -> Iterator[Step]:
    for peer in peers:
        model = peer.revision.model
        pools = [pool for pool in queue.scored_pools if pool.pk not in peer.stages]
        warning = f"The ranking does without the predictions of {model.title}."
        yield from missing_chunks(peer.revision, pools, PREDICTED, warning)


def _embedding_plan(queue: Queue) -> Step | None:
    """What to embed depends on the first pass, and on an inference worker's device."""
    if not queue.encoder:
        return None
    has_some = queue.ranker and queue.ranker.second_opinion
    return Step(task=Task.PLAN_EMBEDDING, if_it_fails=PARTLY_MISSING if has_some else MISSING)
