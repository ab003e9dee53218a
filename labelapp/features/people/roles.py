from django.db import transaction

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.labeling.leases import end_barred
from labelapp.core.labeling.models import Lease
from labelapp.core.projects.models import Membership, Project, Role


@transaction.atomic
def set_role(project: Project, user: User, role: Role | None, *, by: User | None = None) -> None:
    """None removes the member. Their answers stay."""
    lock_project(project.pk)
    admins = project.memberships.filter(role=Role.ADMIN)
    if role != Role.ADMIN and admins.filter(user=user).exists():
        if not admins.filter(user__is_active=True).exclude(user=user).exists():
            raise Conflict("A project needs an admin. Make someone else one first.")
        project.invitations.filter(created_by=user).delete()  # or they could let themselves back in
    if role is None:
        project.memberships.filter(user=user).delete()
        end_barred(Lease.objects.filter(user=user, queue__project=project))
        record(by, "Removed a member", user.username, project)
    else:
        Membership.objects.update_or_create(project=project, user=user, defaults={"role": role})
        record(by, "Set a role", f"{user.username}: {role.label.lower()}", project)


def change_role(actor: User, project: Project, user: User, role: Role | None) -> None:
    """`set_role`, for an admin who expects it to decide what the person may do."""
    refuse_idle_change(actor, user, role)
    set_role(project, user, role, by=actor)


def refuse_idle_change(actor: User, user: User, role: Role | None) -> None:
    """A site admin may still take their own name off the list."""
    if user.is_superuser and role != Role.ADMIN and (role or user != actor):
        raise Conflict(
            f"{user.username} is a site admin, and so an admin of every project, whatever this "
            "list says. A site admin must first remove them as site admin, under Accounts."
        )
