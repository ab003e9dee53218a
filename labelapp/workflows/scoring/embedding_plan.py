"""Chooses the images that a queue's encoder embeds, in inference workers only."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from django.conf import settings

from labelapp.base.locks import lock_project
from labelapp.core.classifiers.encoders import load_encoder
from labelapp.core.jobs.models import BACKGROUND_TURN, Step, Task
from labelapp.core.jobs.services import add_steps, release_dependants
from labelapp.core.jobs.worker import Work
from labelapp.core.labeling.selectors import labelled_entries
from labelapp.core.pools.models import Pool
from labelapp.core.ranking import shards
from labelapp.core.ranking.models import Queue
from labelapp.core.ranking.second_opinion import PARTLY_MISSING, entries_to_embed
from labelapp.core.ranking.stages import stages_of
from labelapp.workflows.scoring.embedding import drop_outdated
from labelapp.workflows.scoring.planning import ranked_rounds
from prioritization.classifiers.devices import choose_device
from prioritization.labels import NO_ROW
from prioritization.signals import encoder_options

# An encoder is slow, and another queue's first pass waits for the chunk in hand.
EMBEDDING_CHUNK = 256
_ROUND_GROWTH = 4  # so a million images are ranked six times


def plan_embedding(work: Work) -> None:
    with work.atomic():
        lock_project(
            work.job.project_id
        )  # as a request for a retrain does, before it decides to wait
        release_dependants(work.job)
        # Under the lock, the pools and the revision are still those that this job has scored.
        queue = Queue.objects.filter(job=work.job).first()
        if queue is None:  # A later job has taken over its scoring.
            return
        revision, pools = queue.model.revision, queue.scored_pools
    assert revision
    drop_outdated(work, queue.encoder, planned_next=queue)
    first: list[Step] = []
    rest: list[Step] = []
    device = choose_device(settings.DEVICE)
    for pool in pools:
        stage = stages_of(queue, revision)[0]
        has_row = shards.pool_predictions(revision, pool, stage)[:] != NO_ROW
        useful = _most_useful(pool, shards.pool_confidences(revision, pool, stage), has_row)
        entries = entries_to_embed(queue.encoder, pool).values_list("index", flat=True)
        is_missing = np.zeros(pool.size, bool)
        is_missing[np.fromiter(entries.iterator(), np.int64)] = True
        is_missing &= has_row
        for indices in _in_chunks(useful[is_missing[useful]]):
            first.append(_chunk(queue, pool, len(indices), indices=indices))
        if queue.embeds_all or encoder_options.default_limit(device.type) is None:
            is_missing[useful] = False
            for run in _in_chunks(np.flatnonzero(is_missing)):
                rest.append(_chunk(queue, pool, len(run), start=run[0], stop=run[-1] + 1))
    if not (chunks := first + rest):
        return
    load_encoder(queue.encoder)  # One that cannot be had fails here, once.
    steps = ranked_rounds(
        queue,
        list(_growing_rounds(chunks)),
        first_phase=work.step.phase,
        first_turn=BACKGROUND_TURN,
    )
    with work.atomic():
        if not work.job.steps.filter(phase__gt=work.step.phase).exists():
            add_steps(work.job, steps)


def _most_useful(pool: Pool, confidence: np.ndarray, has_row: np.ndarray) -> np.ndarray:
    """What a CPU embeds by default. Labelled entries teach, and get up to half of the places."""
    limit = encoder_options.DEFAULT_CPU_IMAGES
    order = encoder_options.most_useful_first(confidence)
    order = order[has_row[order]]
    labelled = np.fromiter(labelled_entries(pool).values_list("index", flat=True), np.int64)
    teaching = order[np.isin(order, labelled)][: limit // 2]
    return np.concatenate([teaching, order[~np.isin(order, teaching)]])[:limit]


def _in_chunks(indices: np.ndarray) -> Iterator[list[int]]:
    for start in range(0, len(indices), EMBEDDING_CHUNK):
        yield indices[start : start + EMBEDDING_CHUNK].tolist()


def _chunk(queue: Queue, pool: Pool, count: int, **entries: Any) -> Step:
    return Step(
        task=Task.EMBED_CHUNK,
        arguments={"encoder": queue.encoder, "pool_id": pool.pk, **entries},
        weight=count,
        if_it_fails=PARTLY_MISSING,
    )


def _growing_rounds(chunks: Sequence[Step]) -> Iterator[list[Step]]:
    remaining, size = iter(chunks), _ROUND_GROWTH
    while some := list(islice(remaining, size)):
        yield some
        size *= _ROUND_GROWTH
