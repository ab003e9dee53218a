"""Keeps a ranking worker's latest arrays at hand, so that a retrain reads only what is new."""

from collections.abc import Callable, Hashable

from django.conf import settings

from labelapp.base.outages import is_disk_full
from prioritization.signals.store import Signals

_kept: dict[Hashable, Signals] = {}  # the least recently used first
_MOST_KEPT = 24  # each holds a few scratch files open


def cached(key: Hashable, load: Callable[[], Signals]) -> Signals:
    """The key must name content that never changes, and the caller must not change the result."""
    try:
        signals = _kept.pop(key) if key in _kept else load()
    except OSError as error:
        if is_disk_full(error):
            _kept.clear()  # Their room may be all that the next attempt, or a label, needs.
        raise
    if _size(signals) <= settings.SIGNAL_CACHE_BYTES:
        _kept[key] = signals
    while len(_kept) > _MOST_KEPT or sum(map(_size, _kept.values())) > settings.SIGNAL_CACHE_BYTES:
        del _kept[next(iter(_kept))]
    return signals


def _size(signals: Signals) -> int:
    return sum(values.nbytes for values in signals.values())
