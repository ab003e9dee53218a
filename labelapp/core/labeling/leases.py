"""Frees the images of people who can no longer be served them, so that nobody waits for those."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from labelapp.core.labeling.models import Lease, QueueSettings
from labelapp.core.projects.models import Membership


def end_barred(leases: QuerySet[Lease]) -> None:
    """Ends those whose holder a claim would now refuse. A late answer is kept all the same."""
    member = Membership.objects.filter(project=OuterRef("queue__project"), user=OuterRef("user"))
    leases.filter(
        Q(user__is_active=False)
        | (Q(user__is_superuser=False) & ~Exists(member))
        | _is_shut("queue")
        | _is_shut("item__governor")
    ).delete()


def _is_shut(queue_field: str) -> Q:
    queue = OuterRef(queue_field)
    not_open = QueueSettings.objects.filter(pk=queue).exclude(state=QueueSettings.State.OPEN)
    assignees = QueueSettings.assignees.through.objects.filter(queuesettings=queue)
    is_left_out = Exists(assignees) & ~Exists(assignees.filter(user=OuterRef("user")))
    return Q(Exists(not_open)) | Q(is_left_out)
