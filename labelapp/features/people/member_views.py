from django import forms
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.projects.access import role_of
from labelapp.core.projects.models import Membership, Project, Role
from labelapp.features.people import invitations
from labelapp.features.people.roles import change_role, refuse_idle_change
from labelapp.web.access import fetch
from labelapp.web.conflicts import Edit, edits_to_save
from labelapp.web.forms import Form, posted
from labelapp.web.pages import project_context, refusal_shown
from labelapp.web.questions import confirm, is_from_a_page
from labelapp.web.requests import SignedInRequest
from prioritization.errors import InputError


class RoleForm(Form):
    role = forms.TypedChoiceField(choices=Role.choices, coerce=lambda value: Role(int(value)))


@never_cache
def members(request: SignedInRequest, pk: int) -> HttpResponse:
    project = fetch(request.user, Project, pk, Role.ADMIN, if_archived=True)
    form, link = RoleForm(**posted(request)), None
    if form.is_valid():
        path = invitations.invite(project, form.cleaned_data["role"], by=request.user)
        link = request.build_absolute_uri(path)
    context = project_context(request, project) | {
        "form": form,
        "link": link,
        "roles": Role.choices,
        "memberships": project.memberships.select_related("user").order_by("user__username"),
        "invitations": invitations.open_invitations(project),
    }
    return render(request, "projects/members.html", context, status=400 if form.errors else 200)


@require_POST
def change_member(request: SignedInRequest, pk: int, user_id: int) -> HttpResponse:
    project = fetch(request.user, Project, pk, Role.ADMIN, if_archived=True)
    with refusal_shown(request), transaction.atomic():
        lock_project(pk)
        membership = project.memberships.filter(user_id=user_id).first()
        if membership is None:
            kind = Conflict if is_from_a_page(request) else Http404
            raise kind("That person is no longer a member. Invite them again to give them a role.")
        (_remove if "remove" in request.POST else _set_role)(request, membership)
    is_still_admin = role_of(request.user, pk) == Role.ADMIN
    return redirect("members", pk) if is_still_admin else redirect("projects")


def _remove(request: SignedInRequest, membership: Membership) -> None:
    project, member = membership.project, membership.user
    refuse_idle_change(request.user, member, None)
    effect = (
        f"They lose access as {membership.get_role_display().lower()}, and need a new invitation "
        "to come back. Their answers stay."
    )
    if member.is_superuser:
        effect = "You leave the list of members. As a site admin, you remain an admin here."
    question = f"Remove {member.username} from {project.name}?"
    confirm(request, question, effect, button="Remove", back=reverse("members", args=[project.pk]))
    change_role(request.user, project, member, None)


def _set_role(request: SignedInRequest, membership: Membership) -> None:
    project, member, form = membership.project, membership.user, RoleForm(data=request.POST)
    if not form.is_valid():
        raise InputError("Choose a role from the list.")
    role, back = form.cleaned_data["role"], reverse("members", args=[project.pk])
    refuse_idle_change(request.user, member, role)
    edit = Edit("role", f"Role of {member.username}", membership.get_role_display(), role.label)
    if not edits_to_save(request, [edit], back=back):
        return
    if member == request.user and role < membership.role:
        effect = "Only another admin can give it back."
        confirm(request, "Give up your admin role?", effect, button="Give it up", back=back)
    change_role(request.user, project, member, role)


@require_POST
def revoke_invitation(request: SignedInRequest, pk: int, invitation_id: int) -> HttpResponse:
    project = fetch(request.user, Project, pk, Role.ADMIN, if_archived=True)
    effect, back = "Its link stops working for good.", reverse("members", args=[pk])
    confirm(request, "Revoke this invitation?", effect, button="Revoke", back=back)
    invitations.revoke(request.user, project, invitation_id)
    return redirect("members", pk)
