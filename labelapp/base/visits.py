"""What the request in hand has reached.

Every route finds its rows through `access.fetch`, which reports here. So archived projects are
read-only, and the audit log knows what was touched, with no code for either in the routes.
"""

from contextvars import ContextVar
from dataclasses import dataclass, field

from django.db.models import Model


@dataclass
class Visit:
    writes: bool = False
    by_token: bool = False
    project_id: int | None = None
    rows: list[Model] = field(default_factory=list)
    jobs_started: list[str] = field(default_factory=list)  # their titles
    is_logged: bool = False


ongoing: ContextVar[Visit] = ContextVar("visit")


def current() -> Visit:
    """Outside a request, one that nothing reads."""
    return ongoing.get(Visit())
