from datetime import datetime
from typing import Any, Literal

from django.http import Http404
from ninja import Field, Router, Schema

from labelapp.core.projects.models import Invitation, Membership, Project, Role
from labelapp.features.people import invitations
from labelapp.features.people.api import LinkOut, UserOut
from labelapp.features.people.people import fetch_person
from labelapp.features.people.roles import change_role
from labelapp.web.access import fetch
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest

router = Router(tags=["People"])


class RoleIn(Schema):
    role: Literal["annotator", "lead", "admin"]


class _WithRole(RoleIn):
    @staticmethod
    def resolve_role(row: Membership | Invitation) -> str:
        return Role(row.role).name.lower()


class MemberOut(_WithRole):
    user: UserOut


class InvitationOut(_WithRole):
    id: int
    expires_at: datetime
    made_by: str | None = Field(None, validation_alias="created_by.username")


def _run_by(request: SignedInRequest, project_id: int) -> Project:
    return fetch(request.user, Project, project_id, Role.ADMIN, if_archived=True)


@router.get("/projects/{int:project_id}/members", response=list[MemberOut])
def list_members(request: SignedInRequest, project_id: int) -> Any:
    """Admins only, like the other calls on members and invitations."""
    members = _run_by(request, project_id).memberships
    return members.select_related("user").order_by("user__username")


@router.put(
    "/projects/{int:project_id}/members/{int:user_id}",
    response=MemberOut,
    auth=needs(Project, Role.ADMIN),
)
def put_member(request: SignedInRequest, project_id: int, user_id: int, body: RoleIn) -> Membership:
    """Sets a role, or adds someone whom `GET /users` lists. A project keeps one active admin.

    A site admin is an admin of every project, so a lower role for one is refused.
    """
    project, person = _run_by(request, project_id), fetch_person(request.user, user_id)
    change_role(request.user, project, person, Role[body.role.upper()])
    return project.memberships.get(user=person)


@router.delete("/projects/{int:project_id}/members/{int:user_id}", response={204: None})
def remove_member(request: SignedInRequest, project_id: int, user_id: int) -> None:
    """Their answers stay. A site admin would keep access, so only they can remove themselves."""
    project = _run_by(request, project_id)
    person = fetch_person(request.user, user_id)
    if not project.memberships.filter(user=person).exists():
        raise Http404(f"{person.username} is no member of this project.")
    change_role(request.user, project, person, None)


@router.get("/projects/{int:project_id}/invitations", response=list[InvitationOut])
def list_invitations(request: SignedInRequest, project_id: int) -> Any:
    """Those that are neither used nor expired. Their links are not stored."""
    return invitations.open_invitations(_run_by(request, project_id))


@router.post(
    "/projects/{int:project_id}/invitations", response=LinkOut, auth=needs(Project, Role.ADMIN)
)
def add_invitation(request: SignedInRequest, project_id: int, body: RoleIn) -> LinkOut:
    """A link that works once, within a week."""
    path = invitations.invite(
        _run_by(request, project_id), Role[body.role.upper()], by=request.user
    )
    return LinkOut(url=request.build_absolute_uri(path))


@router.delete("/projects/{int:project_id}/invitations/{int:invitation_id}", response={204: None})
def revoke_invitation(request: SignedInRequest, project_id: int, invitation_id: int) -> None:
    """Its link stops working."""
    invitations.revoke(request.user, _run_by(request, project_id), invitation_id)
