"""Computes what searches need, in inference workers only."""

import numpy as np
from django.conf import settings

from labelapp.base import columns, files
from labelapp.core.classifiers.encoders import load_either, load_text_encoder
from labelapp.core.jobs.models import BACKGROUND_TURN, Step, Task
from labelapp.core.jobs.services import add_steps
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Pool
from labelapp.core.ranking.second_opinion import entries_to_embed
from labelapp.core.search import indexes
from labelapp.core.search.indexes import Kind
from labelapp.core.search.models import Phrase, SearchIndex
from labelapp.core.search.names import name_columns
from labelapp.features.search import sources
from labelapp.workflows.scoring.embedding import drop_outdated
from labelapp.workflows.scoring.embedding_plan import EMBEDDING_CHUNK
from prioritization.classifiers.devices import choose_device
from prioritization.errors import InputError
from prioritization.search.index import build
from prioritization.signals import encoder_options

WITHOUT_ENCODER = "Likeness is judged without the image encoder."


def plan_index(work: Work, *, pool_id: int, kind: str, encoder: str) -> None:
    pool = Pool.objects.get(pk=pool_id)
    scorings, steps, warning = indexes.scorings_of(pool), [], ""
    try:
        steps = _embedding_steps(work, pool, kind, encoder) if encoder else []
    except InputError as error:
        if kind == Kind.WORDS:
            raise
        warning = f"{WITHOUT_ENCODER} {error}"
    planned = work.step.arguments | {"size": pool.size, "scorings": scorings, "embeds": bool(steps)}
    steps.append(Step(task=Task.BUILD_SEARCH_INDEX, arguments=planned, phase=2))
    with work.atomic():
        if not work.job.steps.exclude(pk=work.step.pk).exists():
            add_steps(work.job, steps)
            work.job.warnings = [warning] if warning else []
            work.job.save(update_fields=["warnings"])


def _embedding_steps(work: Work, pool: Pool, kind: str, encoder: str) -> list[Step]:
    drop_outdated(work, encoder)
    entries = entries_to_embed(encoder, pool).order_by("index").values_list("index", flat=True)
    missing = np.fromiter(entries.iterator(), np.int64)
    limit = encoder_options.default_limit(choose_device(settings.DEVICE).type)
    is_slow = limit is not None and len(missing) > limit
    if not len(missing) or (is_slow and kind == Kind.LIKENESS and sources.of_model(pool)):
        return []
    load_either(encoder)  # One that cannot be had fails here, once.
    runs = np.split(missing, range(EMBEDDING_CHUNK, len(missing), EMBEDDING_CHUNK))
    return [
        Step(
            task=Task.EMBED_FOR_SEARCH,
            arguments={
                "encoder": encoder,
                "pool_id": pool.pk,
                "start": int(run[0]),
                "stop": int(run[-1]) + 1,
            },
            phase=1,
            turn=turn,
            weight=len(run),
            if_it_fails=WITHOUT_ENCODER if kind == Kind.LIKENESS else "",
        )
        for turn, run in enumerate(runs, start=BACKGROUND_TURN)
    ]


def build_index(
    work: Work,
    *,
    pool_id: int,
    kind: str,
    encoder: str,
    size: int,
    scorings: list[int],
    embeds: bool,
) -> None:
    pool = Pool.objects.get(pk=pool_id)
    pool.size = size  # as planned. If it has grown, the next search asks again.
    source = sources.of_encoder(pool, encoder, was_tried_on_all=embeds and not work.job.warnings)
    if source is None and kind == Kind.WORDS:
        raise InputError("None of the pool's files could be read.")
    source = source or sources.of_model(pool) or sources.of_pixels(pool)
    stored = indexes.stored_index(pool, kind)
    is_same_source = (stored.source, stored.source_name) == (source.kind, source.name)
    is_alike = stored.file and is_same_source and stored.left_out == source.left_out == 0
    changes: dict[str, object] = {"encoder": encoder, "scorings": scorings}
    with files.deleted_on_error() as written:
        if not (is_alike and stored.size >= size):
            arrays = build(source.vectors(), earlier=indexes.opened(stored) if is_alike else None)
            names = pool_entries(pool).order_by("index").values_list("file_name", flat=True)
            arrays |= name_columns(names.iterator())
            written.append(columns.save(f"embeddings/{pool.project_id}", arrays))
            changes |= {
                "file": written[0],
                "size": size,
                "left_out": source.left_out,
                "source": source.kind,
                "source_name": source.name,
            }
        with work.atomic():
            row = SearchIndex.objects.filter(pk=stored.pk)
            if written:
                files.delete_on_commit(*row.values_list("file", flat=True))
            row.update(**changes)


def embed_phrases(work: Work) -> None:
    if not (phrases := list(Phrase.objects.filter(job=work.job))):
        return
    vectors = load_text_encoder(phrases[0].encoder).embed_texts([each.text for each in phrases])
    for phrase, vector in zip(phrases, vectors, strict=True):
        phrase.vector = vector.tobytes()
    with work.atomic():
        Phrase.objects.bulk_update(phrases, ["vector"])
