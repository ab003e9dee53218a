"""A few words for sets of a pool's images, from stored vectors."""

from collections.abc import Sequence

import numpy as np
from django.conf import settings

from labelapp.core.pools.models import Pool
from labelapp.core.search import indexes, phrases
from labelapp.core.search.models import Phrase
from prioritization.errors import InputError
from prioritization.search.words import VOCABULARY, telling_words

_TYPICAL, _SAMPLE = 20, 300


def words_for(pool: Pool, groups: Sequence[np.ndarray]) -> list[list[str]]:
    """Up to three for each group of entry indices, which has its most typical first.

    There are none without an image-text encoder, nor until the work that this asks for has ended.
    Call it outside a transaction.
    """
    try:
        stored = indexes.current_index(pool, indexes.Kind.WORDS)
        words = phrases.vectors_of(pool.project_id, VOCABULARY)
    except InputError:
        return [[] for _ in groups]
    index = indexes.opened(stored)

    def vectors(entries: np.ndarray) -> np.ndarray:
        return np.stack([index.vector(each) for each in entries.tolist()])

    sample = vectors(np.random.default_rng(0).permutation(len(index))[:_SAMPLE])

    def told(group: np.ndarray) -> list[str]:
        return [VOCABULARY[n] for n in telling_words(vectors(group[:_TYPICAL]), sample, words)]

    return [told(group) if len(group) else [] for group in groups]


def words_basis(pool: Pool) -> list[object]:
    """In JSON types. It changes as the work that `words_for` asks for ends."""
    if not settings.TEXT_ENCODER:
        return []
    index = indexes.stored_index(pool, indexes.Kind.WORDS)
    read = Phrase.objects.filter(project=pool.project_id, text__in=VOCABULARY).exclude(vector=b"")
    return [settings.TEXT_ENCODER, index.file, read.count()]
