"""Computes again whatever came from the pixels of images that are now decoded differently."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from django.db.models import F, Q, QuerySet

from labelapp.base import files
from labelapp.base.locks import lock_project
from labelapp.core.cases.models import Graph, Heatmap, Survey
from labelapp.core.classifiers.models import Check
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.models import Entry, Image, Pool, Unscored
from labelapp.core.pools.originals import is_available
from labelapp.core.ranking.models import Embedding, Queue, Ranker, Shard
from labelapp.core.search.indexes import forget_indexes
from labelapp.workflows.preprocessing.checks import request_check
from labelapp.workflows.queues.services import rescore

# These may have read the old pixels or signals, and have yet to store their results.
_READERS = (
    Task.PLAN_SCORING,
    Task.PLAN_NEW_PEERS,
    Task.RERANK,
    Task.CHECK_PREPROCESSING,
    Task.COMPUTE_GRAPH,
    Task.COMPUTE_HEATMAP,
    Task.PLAN_SEARCH_INDEX,
    Task.SURVEY_QUEUE,
    Task.FIND_THEMES,
    Task.RANK_SUSPECTS,
)
_BATCH = 900


def request_new_signals(project_id: int, image_ids: Iterable[int]) -> None:
    """The caller has locked the project. An upload's ids are consecutive, so it stores runs."""
    pairs = groupby(enumerate(sorted(image_ids)), lambda pair: pair[1] - pair[0])
    runs = [(run[0][1], run[-1][1] + 1) for run in (list(group) for _, group in pairs)]
    step, title = Step(task=Task.RENEW_SIGNALS), "Renew the signals of images that look different"
    start_job(project_id, title, [step], waits_for=_readers(project_id), runs=runs)


def score_returned_images(project_id: int) -> None:
    """Those that a model passed over, and that can be read again. The project is locked."""
    # A sum keeps SQLite from starting with all of the project's images.
    own = Image.objects.alias(owner=F("project") + 0).filter(owner=project_id)
    returned = own.filter(is_available(), pk__in=Unscored.objects.values("image"))
    if ids := list(returned.values_list("pk", flat=True)):
        request_new_signals(project_id, ids)
        Unscored.objects.filter(image__in=returned).delete()


def renew_signals(work: Work, *, runs: list[list[int]]) -> None:
    """Only the chunks that hold them are scored again. Queues serve their old order meanwhile."""
    project_id, ids = work.job.project_id, [pk for start, stop in runs for pk in range(start, stop)]
    with work.atomic():
        lock_project(project_id)
        if _readers(project_id).exists():  # They began while it waited for the others.
            request_new_signals(project_id, ids)
            return
        indices = _forget_images(ids)
        pools = list(Pool.objects.filter(pk__in=indices))
        for pool in pools:
            _forget_signals(pool, sorted(indices[pool.pk]))
        forget_indexes(pools)
        queues = Queue.objects.filter(Q(pool__in=pools) | Q(reference__in=pools))
        Survey.objects.filter(queue__in=queues).delete()
        Ranker.objects.filter(pk__in=queues.values("ranker")).update(
            fingerprint=Ranker.OTHER_PIXELS
        )
        rescore(list(queues.exclude(ranker=None)))
        checks = Check.objects.filter(pool__in=pools)
        checks.update(trial={})
        for check in checks.exclude(revision=None).defer("samples", "result"):
            request_check(check.model, check.pool)


def _readers(project_id: int) -> QuerySet[Job]:
    return Job.objects.filter(project_id=project_id, state__in=Job.ACTIVE, first_task__in=_READERS)


def _forget_images(ids: Sequence[int]) -> dict[int, list[int]]:
    """Gives their entries' indices, by pool."""
    indices = defaultdict(list)
    for start in range(0, len(ids), _BATCH):
        batch = ids[start : start + _BATCH]
        Embedding.objects.filter(image__in=batch).delete()
        Graph.objects.filter(image__in=batch).delete()
        Heatmap.objects.filter(image__in=batch).delete()
        for pool_id, index in Entry.objects.filter(image__in=batch).values_list("pool", "index"):
            indices[pool_id].append(index)
    return indices


def _forget_signals(pool: Pool, indices: Sequence[int]) -> None:
    for shard in Shard.objects.filter(segment__pool=pool):
        if bisect_left(indices, shard.start) < bisect_left(indices, shard.stop):
            files.delete_on_commit(shard.file)
            shard.delete()
