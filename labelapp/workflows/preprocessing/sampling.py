"""Runs a check on a sample of a pool, in inference workers only.

A step leaves the rest to another after a few seconds, or as soon as other work is waiting.
`Check.trial` keeps what is done, also for the next check of the same revision.
"""

import base64
import contextlib
import time
from typing import Any

import numpy as np
from django.conf import settings

from labelapp.base.errors import Conflict
from labelapp.core.classifiers.encoders import load_encoder
from labelapp.core.classifiers.loading import classifier_of
from labelapp.core.classifiers.models import Check
from labelapp.core.jobs.models import Step, Task
from labelapp.core.jobs.services import add_steps
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.content import Unavailable
from labelapp.core.pools.models import Pool
from labelapp.core.pools.originals import unavailable_entries
from labelapp.workflows.preprocessing.results import files_at, pixels_at, result_of
from prioritization.classifiers.clues import LEAST_IMAGES, nearest_neighbours
from prioritization.classifiers.evidence import BATCH, Trial
from prioritization.classifiers.protocol import Classifier
from prioritization.classifiers.trials import sample_size, try_presets
from prioritization.errors import InputError

_STEP_SECONDS = 5
_EMBEDDED_AT_ONCE = 8


class _Paused(Exception):
    """A later step goes on from what has been kept."""


class _Turn:
    def __init__(self, work: Work) -> None:
        self._work, self._until = work, time.monotonic() + _STEP_SECONDS

    def give_way(self) -> None:
        if self._work.is_in_the_way():
            raise _Paused

    def end_if_due(self) -> None:
        """Only after something was kept, so that a check ends however slow the machine is."""
        if time.monotonic() > self._until:
            raise _Paused
        self.give_way()


def run_check(work: Work) -> None:
    check = Check.objects.filter(job=work.job).defer("samples", "result").first()
    if check is None:  # A later job has taken over.
        return
    revision, pool = check.model.revision, check.pool
    if revision is None or not pool.size:
        raise Conflict("There is nothing to check: the model did not load, or the pool is empty.")
    turn, classifier, kept = _Turn(work), classifier_of(revision), check.trial
    drawn = _drawn(pool, sample_size(classifier))
    if kept.get("drawn") != drawn:
        kept = {"drawn": drawn}
    if kept.get("revision") != revision.pk:
        kept |= {"revision": revision.pk, "outputs": None}

    result: dict[str, Any] = {}
    with contextlib.suppress(_Paused, Unavailable):  # The next step draws without that image.
        trial = _continued(classifier, pool, kept, turn)
        if len(drawn) >= LEAST_IMAGES and kept.get("embedded_by") != work.job.pk:
            kept |= _neighbours(check, kept, turn) | {"embedded_by": work.job.pk, "vectors": {}}
        result = result_of(classifier, revision, check, trial, kept, turn.give_way)
    with work.atomic():
        Check.objects.filter(job=work.job).update(trial=kept, **result)
        if not result and not work.job.steps.exclude(pk=work.step.pk).exists():
            later = {"phase": work.step.phase + 1, "turn": work.step.turn + 1}
            add_steps(work.job, [Step(task=Task.CHECK_PREPROCESSING, **later)])


def _drawn(pool: Pool, count: int) -> list[int]:
    """Entries in random order, the same for every revision."""
    chance = np.random.default_rng(pool.pk)
    left = np.setdiff1d(np.arange(pool.size), list(unavailable_entries(pool)))
    if not len(left):
        raise Conflict("There is nothing to check: the pool's files have changed or gone.")
    return chance.choice(left, min(len(left), count), replace=False).tolist()


def _continued(classifier: Classifier, pool: Pool, kept: dict[str, Any], turn: _Turn) -> Trial:
    parts = [Trial.from_json(kept["outputs"])] if kept["outputs"] else []
    for start in range(sum(map(len, parts)), len(kept["drawn"]), BATCH):
        pixels = pixels_at(classifier, pool, kept["drawn"][start : start + BATCH])
        parts.append(try_presets(classifier, pixels, before_pass=turn.give_way))
        kept["outputs"] = Trial.joined(parts).to_json()
        turn.end_if_due()
    return Trial.joined(parts)


def _neighbours(check: Check, kept: dict[str, Any], turn: _Turn) -> dict[str, Any]:
    """By the encoder, or why there are none. The check goes on without them."""
    if kept.get("neighbours"):
        return {}
    if not settings.ENCODER:
        return {"no_encoder": "this install has turned it off"}
    queues = check.pool.project.queues.filter(pool=check.pool)
    if queues.exists() and not queues.exclude(encoder="").exists():
        return {"no_encoder": "no queue on this pool uses the second opinion"}
    try:
        vectors = _embedded(settings.ENCODER, check.pool, kept, turn)
    except (InputError, RuntimeError):  # The second is torch's.
        return {"no_encoder": "it could not be run"}
    return {"neighbours": nearest_neighbours(vectors).tolist()}


def _embedded(name: str, pool: Pool, kept: dict[str, Any], turn: _Turn) -> np.ndarray:
    encoder = load_encoder(name)
    rows: list[str] = kept.setdefault("vectors", {}).setdefault(f"{name}:{encoder.width}", [])
    for start in range(len(rows), len(kept["drawn"]), _EMBEDDED_AT_ONCE):
        for files in files_at(pool, kept["drawn"][start : start + _EMBEDDED_AT_ONCE]):
            vectors = encoder.embed_files(files, settings.POOL_LIMITS)
            rows += [base64.b64encode(each.tobytes()).decode() for each in vectors]
        turn.end_if_due()
    return np.stack([np.frombuffer(base64.b64decode(row), np.float16) for row in rows])
