"""When a queue is ranked again."""

_FIRST_GAP = 5
_LABELS_PER_GAP = 4


def retrain_gap(method: str, labels: int, every: int) -> int:
    """How many new labels a ranking that was made from `labels` waits for: `every` at most.

    `auto` retrains sooner at first, when each label teaches most and a misleading signal is found.
    """
    return min(every, max(_FIRST_GAP, labels // _LABELS_PER_GAP)) if method == "auto" else every
