from datetime import date

from django.db.models import Q, QuerySet

from labelapp.core.activity.models import Event
from labelapp.core.projects.models import Project


def events(
    project: Project | None,
    *,
    actor: str = "",
    action: str = "",
    text: str = "",
    since: date | None = None,
    until: date | None = None,
) -> QuerySet[Event]:
    """A project's, or the whole site's, the newest first. Both days count."""
    given = {
        "project_id": project and project.pk,
        "actor": actor,
        "action": action,
        "at__date__gte": since,
        "at__date__lte": until,
    }
    found = Event.objects.filter(**{key: value for key, value in given.items() if value})
    if text:
        found = found.filter(Q(target__icontains=text) | Q(action__icontains=text))
    return found.order_by("-id")
