"""Frees the images of people who can no longer be served them, so that nobody waits for those."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from labelapp.core.labeling.models import Lease, QueueSettings
from labelapp.core.projects.models import Membership


def end_barred(leases: QuerySet[Lease]) -> None:
    """Ends those whose holder a claim would now refuse. A late answer is kept all the same."""
    options = QueueSettings.objects.filter(pk=OuterRef("queue"))
    assignees = QueueSettings.assignees.through.objects.filter(queuesettings=OuterRef("queue"))
    member = Membership.objects.filter(project=OuterRef("queue__project"), user=OuterRef("user"))
    leases.filter(
        Q(user__is_active=False)
        | (Q(user__is_superuser=False) & ~Exists(member))
        | (Exists(assignees) & ~Exists(assignees.filter(user=OuterRef("user"))))
        | Exists(options.exclude(state=QueueSettings.State.OPEN))
    ).delete()
