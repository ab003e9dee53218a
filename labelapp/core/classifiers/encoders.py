"""Opens encoders, in inference workers only."""

import functools

from django.conf import settings

from labelapp.core.classifiers.encoder_names import WITH_WORDS
from prioritization.search.image_text import ImageTextEncoder
from prioritization.signals.encoder import Encoder


@functools.lru_cache(maxsize=1)  # a worker keeps its encoder between steps
def load_encoder(name: str) -> Encoder:
    return Encoder(name, device=settings.DEVICE)


@functools.lru_cache(maxsize=1)
def load_text_encoder(stored_name: str) -> ImageTextEncoder:
    return ImageTextEncoder(stored_name.removeprefix(WITH_WORDS), device=settings.DEVICE)


def load_either(stored_name: str) -> Encoder | ImageTextEncoder:
    return (load_text_encoder if stored_name.startswith(WITH_WORDS) else load_encoder)(stored_name)
