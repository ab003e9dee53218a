import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404
from django.urls import reverse
from django.utils import timezone

from labelapp.base.digests import digest_of
from labelapp.base.locks import lock_accounts, lock_project
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.projects.models import Invitation, Project, Role
from labelapp.features.people.roles import set_role

VALID_FOR = timedelta(days=7)


@transaction.atomic
def invite(project: Project | None, role: Role, *, by: User | None = None) -> str:
    """Returns the link's path."""
    secret = secrets.token_urlsafe(32)
    Invitation.objects.create(
        project=project,
        role=role,
        digest=digest_of(secret),
        expires_at=timezone.now() + VALID_FOR,
        created_by=by,
    )
    if project:
        record(by, "Made an invitation", role.label.lower(), project)
    return reverse("join", args=[secret])


def open_invitations(project: Project) -> QuerySet[Invitation]:
    live = project.invitations.filter(expires_at__gt=timezone.now())
    return live.select_related("created_by").order_by("id")


@transaction.atomic
def revoke(user: User, project: Project, invitation_id: int) -> None:
    invitation = project.invitations.filter(pk=invitation_id).first()
    if invitation is None:
        raise Http404("That invitation has been used or revoked.")
    invitation.delete()
    record(user, "Revoked an invitation", invitation.get_role_display().lower(), project)


def find_invitation(secret: str) -> Invitation:
    live = Invitation.objects.filter(digest=digest_of(secret), expires_at__gt=timezone.now())
    if User.objects.filter(is_superuser=True).exclude(password__startswith="!").exists():
        live = live.exclude(project=None)  # old set-up links die once an admin can sign in
    if invitation := live.first():
        return invitation
    raise Http404("This link has been used or has expired. Ask for a new one.")


@transaction.atomic
def accept(secret: str, user: User) -> Project | None:
    """Saves the user, who may be new, and uses the link up."""
    lock_accounts()
    invitation = find_invitation(secret)
    if invitation.project_id:
        lock_project(invitation.project_id)
    if not invitation.delete()[0]:
        raise Http404("This link has just been used.")
    user.is_superuser |= invitation.project is None
    user.save()
    project = invitation.project
    inviter = invitation.created_by
    record(user, "Accepted an invitation", f"from {inviter.username}" if inviter else "", project)
    if project and not project.memberships.filter(user=user, role__gte=invitation.role).exists():
        set_role(project, user, Role(invitation.role), by=inviter)
    return project
