"""Opens the second opinion's encoder, in inference workers only."""

import functools

from django.conf import settings

from prioritization.signals.encoder import Encoder


@functools.lru_cache(maxsize=1)  # a worker keeps its encoder between steps
def load_encoder(name: str) -> Encoder:
    return Encoder(name, device=settings.DEVICE)
