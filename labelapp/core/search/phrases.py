"""The vectors of words. A worker computes them, since a web process loads no encoder."""

from collections.abc import Sequence

import numpy as np
from django.db import transaction

from labelapp.base.locks import lock_project
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.search.indexes import Kind, encoder_for
from labelapp.core.search.models import Phrase
from labelapp.core.search.waiting import Preparing, under_way

KEPT = 2000  # in a project


def vectors_of(project_id: int, texts: Sequence[str]) -> np.ndarray:
    """One row each. It raises `Preparing` until all are there."""
    encoder = encoder_for(Kind.WORDS)
    stored = Phrase.objects.filter(project=project_id, encoder=encoder, text__in=texts)
    vectors = dict(stored.values_list("text", "vector"))
    if missing := [text for text in texts if not vectors.get(text)]:
        raise Preparing(_request(project_id, encoder, missing))
    return np.stack([np.frombuffer(vectors[text], np.float16) for text in texts]).astype(np.float32)


@transaction.atomic
def _request(project_id: int, encoder: str, texts: list[str]) -> Job:
    lock_project(project_id)
    own = Phrase.objects.filter(project=project_id)
    asked = own.filter(encoder=encoder, text__in=texts)
    first = asked.filter(text=texts[0]).select_related("job").first()
    if job := under_way(first.job if first else None):
        return job
    # Every member can see a job, so it does not hold the words.
    job = start_job(project_id, "Read the words of a search", [Step(task=Task.EMBED_PHRASES)])
    rows = [Phrase(project_id=project_id, encoder=encoder, text=text) for text in texts]
    Phrase.objects.bulk_create(rows, ignore_conflicts=True)
    asked.update(job=job)
    own.filter(pk__in=list(own.order_by("-id").values_list("pk", flat=True)[KEPT:])).delete()
    return job
