"""The order of a disagreement queue, which is drawn and not ranked."""

import numpy as np

from labelapp.base import columns
from labelapp.base.errors import Conflict
from labelapp.core.classifiers.exposure import exposure_of
from labelapp.core.classifiers.models import Revision
from labelapp.core.classifiers.selectors import loaded_revision
from labelapp.core.labeling.selectors import last_answer_id, still_to_ask
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Pool
from labelapp.core.ranking import arrays, shards
from labelapp.core.ranking.models import Queue, Ranker
from prioritization.errors import InputError
from prioritization.labels import NO_ROW
from prioritization.signals.disk import spill
from prioritization.signals.store import blocks

# Either has the predictions. The first is the default method's, so a later queue reuses it.
_STAGES = ("sketch", "forward")

_chance = np.random.default_rng()


def revisions_of(queue: Queue) -> tuple[Revision, Revision]:
    """The old version's and the new one's."""
    old, new = queue.versions
    return loaded_revision(old), loaded_revision(new)


def stage_to_score(revision: Revision, pool: Pool) -> str:
    """The one that other queues have computed most of."""
    scored = revision.shards.filter(segment__pool=pool)
    return max(_STAGES, key=lambda stage: scored.filter(stage=stage).count())


def draw(queue: Queue) -> Ranker | None:
    """A new order, if a prediction has been added or changed since the one in use.

    Labels never cause one: the interval rests on an order that is drawn once.
    """
    revisions, pool, current = revisions_of(queue), queue.pool, queue.ranker
    exposure = exposure_of(*queue.versions, pool, pool.size)
    has_sample = exposure.held_out is not None and exposure.held_out.any()
    fingerprint = f"{revisions[0].pk}:{revisions[1].pk}:{pool.size}" + (
        ":held" if has_sample else ""
    )
    if current and current.fingerprint == fingerprint:
        return None
    stages = [shards.complete_stages(each, [pool], _STAGES)[:1] for each in revisions]
    if not all(stages):
        raise Conflict(f"The pool has not been scored. {queue.job.error}")
    old, new = (
        arrays.predictions_from(revision, shards.pool_signals(revision, pool, stage))
        for revision, stage in zip(revisions, stages, strict=True)
    )
    without_row = (old["class_id"] == NO_ROW) | (new["class_id"] == NO_ROW)
    if without_row.all():
        raise InputError("No image has a prediction of both versions. Add rows to their tables.")
    old, new = (arrays.leaving_out(each, without_row) for each in (old, new))
    known = np.zeros(pool.size, bool)
    answered = pool_entries(pool).exclude(still_to_ask("image"))
    known[list(answered.values_list("index", flat=True))] = True
    differs = old["class_id"] != new["class_id"]
    # What decides the verdict comes first. The other disagreements still show what broke.
    first = exposure.in_doubt(old["class_id"], new["class_id"]) if has_sample else differs
    first = first & ~without_row
    parts = (first, differs & ~first)
    shuffled = np.concatenate([_chance.permutation(np.flatnonzero(each)) for each in parts])
    order = arrays.order_from(
        np.concatenate([shuffled, np.flatnonzero(~differs & ~first)]), differs.astype(np.float32)
    ) | {"to_serve": shuffled, "known_before": known}
    choices = spill(
        {"choices": _even_choices(old["likeliest"][rows], new["likeliest"][rows])}
        for rows in blocks(pool.size)
    )
    predictions = new | choices | {"baseline_class_id": old["class_id"]}
    return Ranker(
        queue=queue,
        version=current.version + 1 if current else 1,
        revision=revisions[1],
        baseline_revision=revisions[0],
        stages=stages[1],
        fingerprint=fingerprint,
        last_answer=last_answer_id(),
        report={
            "summary": f"{differs.sum():,} disagreements, in random order.",
            "ranked_by": "random",
        },
        predictions_file=columns.save(f"queues/{queue.pk}", predictions),
        order_file=columns.save(f"queues/{queue.pk}", order),
    )


def _even_choices(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Both versions' likeliest classes in turn, so that the desk's short list favours neither."""
    ranks = np.concatenate([np.arange(each.shape[1]) for each in (old, new)])
    both = np.hstack([old, new])[:, np.argsort(ranks, kind="stable")]
    repeats = [(both[:, :n] == both[:, [n]]).any(axis=1) for n in range(both.shape[1])]
    firsts = np.argsort(np.column_stack(repeats), axis=1, kind="stable")
    return np.take_along_axis(both, firsts[:, : arrays.LIKELIEST], axis=1)
