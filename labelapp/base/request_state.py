"""What the current request has touched, for the audit log and for archived projects.

Routes find their rows through `web.access.fetch`, which reports here. So they need no code of
their own to name what they changed, or to refuse a change to an archived project.
"""

from contextvars import ContextVar
from dataclasses import dataclass, field

from django.db.models import Model


@dataclass
class RequestState:
    writes: bool = False
    by_token: bool = False
    role_is_checked: bool = False  # before the body was read
    project_id: int | None = None
    rows: list[Model] = field(default_factory=list)
    made: list[Model] = field(default_factory=list)  # new models, pools and queues
    action: str | None = None  # the audit log's words, if the route declares them
    needs_logging: bool = True
    is_refused: bool = False  # although its response may look like a success


active: ContextVar[RequestState] = ContextVar("request_state")


def current() -> RequestState:
    """Outside a request, one that nothing reads."""
    return active.get(None) or RequestState()


def nothing_to_record() -> None:
    """For a POST that changed nothing, which the middleware would take for a change."""
    current().needs_logging = False


def refused() -> None:
    """For a POST that was not carried out, and so may be sent again."""
    nothing_to_record()
    current().is_refused = True
