"""An idle worker sends the steps whose message was lost, or whose worker died.

Each worker has a sweeper of its own, so no job depends on beat or on another lane. A worker that is
busy or cut off from the broker sends nothing, so messages do not pile up.
"""

from collections.abc import Callable, Sequence

from labelapp.core.jobs import dispatch

SWEEP_SECONDS = 1


class Sweeper:
    def __init__(self, idle_lanes: Callable[[], Sequence[str]]) -> None:
        """`idle_lanes` gives the lanes from which this worker would take a message now."""
        self._idle_lanes = idle_lanes
        self._idle_before: Sequence[str] = ()

    def sweep(self) -> None:
        idle = self._idle_lanes()
        for lane in idle:
            # A worker that has only just finished a step has yet to ask for the next message.
            dispatch.send_next_steps(lane, resend=lane in self._idle_before)
        self._idle_before = idle
