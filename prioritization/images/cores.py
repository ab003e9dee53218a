import os


def core_count() -> int:
    """How many cores this process is to keep busy. It heeds OMP_NUM_THREADS, as torch does."""
    bound = os.environ.get("OMP_NUM_THREADS", "")
    if bound.isdecimal() and int(bound):
        return int(bound)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
