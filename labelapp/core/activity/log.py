"""Writes the audit log. Callers pass names only: never a password, a token or a link."""

from labelapp.base import request_state
from labelapp.core.accounts.models import User
from labelapp.core.activity.models import Event
from labelapp.core.projects.models import Project


def record(
    actor: User | None, action: str, target: str = "", project: Project | None = None
) -> None:
    """Call it in the transaction that makes the change. Without a project, site admins see it."""
    state = request_state.current()
    state.needs_logging = False
    Event.objects.create(
        actor=actor.username if actor else "",
        by_token=state.by_token,
        action=action,
        target=target,
        project_id=project.pk if project else None,
        project_name=project.name if project else "",
    )
