from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from labelapp.core.projects.access import role_of
from labelapp.core.projects.models import Project, Role
from labelapp.features.people import invitations
from labelapp.features.people.roles import set_role
from labelapp.web.access import fetch
from labelapp.web.forms import Form, posted
from labelapp.web.pages import project_context, refusal_shown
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
    member = get_object_or_404(project.memberships, user_id=user_id).user
    form = RoleForm(data=request.POST)
    with refusal_shown(request):
        if "remove" in request.POST:
            set_role(project, member, None, by=request.user)
        elif form.is_valid():
            set_role(project, member, form.cleaned_data["role"], by=request.user)
        else:
            raise InputError("Choose a role from the list.")
    is_still_admin = role_of(request.user, pk) == Role.ADMIN
    return redirect("members", pk) if is_still_admin else redirect("projects")


@require_POST
def revoke_invitation(request: SignedInRequest, pk: int, invitation_id: int) -> HttpResponse:
    project = fetch(request.user, Project, pk, Role.ADMIN, if_archived=True)
    invitations.revoke(request.user, project, invitation_id)
    return redirect("members", pk)
