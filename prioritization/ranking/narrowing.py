"""The order in which a queue serves one slice: mostly by rank, and now and then at random."""

import numpy as np

RANDOM_EVERY = 3  # Ranked picks find the slice's bugs, and only random ones narrow its interval.


def mixed(ranked: np.ndarray, shuffled: np.ndarray, count: int) -> np.ndarray:
    """At most `count` entries, each once. Each order is followed without passing any over."""
    by_rank, at_random = iter(ranked[:count].tolist()), iter(shuffled[:count].tolist())
    served: dict[int, None] = {}
    for place in range(min(count, len(ranked))):
        sources = (at_random, by_rank) if place % RANDOM_EVERY == 1 else (by_rank,)
        served[next(x for source in sources for x in source if x not in served)] = None
    return np.array(list(served), np.int32)
