"""Runs a check on a sample of a pool, in inference workers only.

Each step works for a few seconds and leaves the rest to another, so that scoring can pass it.
`Check.trial` keeps what is done, also for the next check of the same revision.
"""

import time
from typing import Any

import numpy as np
from django.conf import settings

from labelapp.base.errors import Conflict
from labelapp.core.classifiers.loading import classifier_of
from labelapp.core.classifiers.models import Check
from labelapp.core.jobs.models import Step, Task
from labelapp.core.jobs.services import add_steps
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.models import Pool
from labelapp.workflows.preprocessing.results import images_at, result_of
from prioritization.classifiers.clues import LEAST_IMAGES, nearest_neighbours
from prioritization.classifiers.evidence import BATCH, Trial
from prioritization.classifiers.protocol import Classifier
from prioritization.classifiers.trials import sample_size, try_presets
from prioritization.errors import InputError
from prioritization.signals.encoder import Encoder

_STEP_SECONDS = 5


def run_check(work: Work) -> None:
    check = Check.objects.filter(job=work.job).defer("samples", "result").first()
    if check is None:  # A later job has taken over.
        return
    revision, pool = check.model.revision, check.pool
    if revision is None or not pool.size:
        raise Conflict("There is nothing to check: the model did not load, or the pool is empty.")
    until = time.monotonic() + _STEP_SECONDS
    classifier, kept = classifier_of(revision), check.trial
    drawn = _drawn(pool, sample_size(classifier))
    if kept.get("drawn") != drawn:
        kept = {"drawn": drawn}
    if kept.get("revision") != revision.pk:
        kept |= {"revision": revision.pk, "outputs": None}

    trial = _continued(classifier, pool, kept, until)
    is_ready = len(trial) == len(drawn) and time.monotonic() < until
    if is_ready and len(drawn) >= LEAST_IMAGES and kept.get("embedded_by") != work.job.pk:
        kept |= _neighbours(check, kept) | {"embedded_by": work.job.pk}
        is_ready = time.monotonic() < until
    changes: dict[str, Any] = {"trial": kept | {"outputs": trial.to_json()}}
    # A step that found nothing left to do must end the check, however slow the machine is.
    is_ready |= changes["trial"] == check.trial
    if is_ready:
        changes |= result_of(classifier, revision, check, trial, kept)
    with work.atomic():
        Check.objects.filter(job=work.job).update(**changes)
        if not is_ready and not work.job.steps.exclude(pk=work.step.pk).exists():
            later = work.step.phase + 1
            add_steps(work.job, [Step(task=Task.CHECK_PREPROCESSING, phase=later, turn=later)])


def _drawn(pool: Pool, count: int) -> list[int]:
    """Entries in random order, the same for every revision."""
    chance = np.random.default_rng(pool.pk)
    return chance.choice(pool.size, min(pool.size, count), replace=False).tolist()


def _continued(classifier: Classifier, pool: Pool, kept: dict[str, Any], until: float) -> Trial:
    """With one more batch at least, unless it is whole."""
    parts = [Trial.from_json(kept["outputs"])] if kept["outputs"] else []
    for start in range(sum(map(len, parts)), len(kept["drawn"]), BATCH):
        parts.append(try_presets(classifier, images_at(pool, kept["drawn"][start : start + BATCH])))
        if time.monotonic() > until:
            break
    return Trial.joined(parts)


def _neighbours(check: Check, kept: dict[str, Any]) -> dict[str, Any]:
    """By the encoder, or why there are none. The check goes on without them."""
    if kept.get("neighbours"):
        return {}
    if not settings.ENCODER:
        return {"no_encoder": "this install has turned it off"}
    queues = check.pool.project.queues.filter(pool=check.pool)
    if queues.exists() and not queues.exclude(encoder="").exists():
        return {"no_encoder": "no queue on this pool uses the second opinion"}
    try:
        encoder = Encoder(settings.ENCODER, device=settings.DEVICE)
        vectors = [encoder.embed(images) for images in images_at(check.pool, kept["drawn"])]
    except (InputError, RuntimeError):  # The second is torch's.
        return {"no_encoder": "it could not be run"}
    return {"neighbours": nearest_neighbours(np.concatenate(vectors)).tolist()}
