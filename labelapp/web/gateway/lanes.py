"""Slow requests wait for their turn on the event loop, and so never take all of the threads."""

from typing import Any

from django.http import HttpRequest

THREADS_PER_LANE = 2
_LANE = "labelapp.lane"  # in the environ: empty while a request may still ask for a lane


def allow_postponing(environ: dict[str, Any]) -> dict[str, Any]:
    return environ | {_LANE: ""}


def postpone(request: HttpRequest, lane: str) -> bool:
    """For a GET that finds slow work ahead. If this is true, the view's response is thrown away.

    The view is then called again when the lane has room, and this is false.
    """
    if _LANE not in request.META:
        return False
    request.META[_LANE] = lane
    return True


def postponed_to(environ: dict[str, Any]) -> str:
    return environ.get(_LANE, "")
