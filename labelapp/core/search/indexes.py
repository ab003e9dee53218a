"""Opens a pool's index, and asks for it when it is missing or out of date."""

from collections.abc import Iterable

from django.conf import settings
from django.db import transaction

from labelapp.base import columns, files
from labelapp.base.locks import lock_project
from labelapp.core.classifiers.encoder_names import WITH_WORDS
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.pools.models import Pool
from labelapp.core.search.models import SearchIndex
from labelapp.core.search.waiting import Preparing, under_way
from prioritization.errors import InputError
from prioritization.search.index import Index

Kind = SearchIndex.Kind

NO_TEXT_ENCODER = (
    "Searching by words needs an image-text encoder, and this install has none. Its operator can "
    "set LABELAPP_TEXT_ENCODER, for example to google/siglip2-base-patch16-224."
)


def encoder_for(kind: str) -> str:
    """The name that its embeddings are stored under. It is empty if likeness has no encoder."""
    if kind == Kind.LIKENESS:
        return settings.ENCODER
    if not settings.TEXT_ENCODER:
        raise InputError(NO_TEXT_ENCODER)
    return WITH_WORDS + settings.TEXT_ENCODER


def scorings_of(pool: Pool) -> list[int]:
    """Each that ends may have left better vectors than an index has."""
    return sorted(pool.queues.filter(job__state=Job.State.DONE).values_list("job", flat=True))


def stored_index(pool: Pool, kind: str) -> SearchIndex:
    stored = SearchIndex.objects.filter(pool=pool, kind=kind).select_related("job").first()
    return stored or SearchIndex(pool=pool, kind=kind)


def is_current(stored: SearchIndex, pool: Pool) -> bool:
    """Whether it covers the whole pool, with the best vectors there are."""
    if not stored.file or stored.size < pool.size or stored.encoder != encoder_for(stored.kind):
        return False
    is_best = stored.source == SearchIndex.Source.ENCODER and not stored.left_out
    return is_best or stored.scorings == scorings_of(pool)


def current_index(pool: Pool, kind: str) -> SearchIndex:
    """Of a pool that has entries. It raises `Preparing` until there is one."""
    stored = stored_index(pool, kind)
    if not is_current(stored, pool):
        raise Preparing(under_way(stored.job) or _request(pool, kind))
    return stored


def opened(stored: SearchIndex) -> Index:
    return Index(columns.of(stored.file))


def forget_indexes(pools: Iterable[Pool]) -> None:
    stored = SearchIndex.objects.filter(pool__in=pools)
    files.delete_on_commit(*stored.values_list("file", flat=True))
    stored.update(file="")


@transaction.atomic
def _request(pool: Pool, kind: str) -> Job:
    lock_project(pool.project_id)
    stored = stored_index(pool, kind)
    if not (job := under_way(stored.job)):
        arguments = {"pool_id": pool.pk, "kind": kind, "encoder": encoder_for(kind)}
        step = Step(task=Task.PLAN_SEARCH_INDEX, arguments=arguments)
        title = f"Prepare {pool.title} for searches by {kind}"
        stored.job = job = start_job(pool.project_id, title, [step])
        stored.save(update_fields=["job"] if stored.pk else None)
    return job
