from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from labelapp.core.accounts.models import User
from labelapp.core.projects.access import projects_of, require_site_admin
from labelapp.core.projects.models import Role
from labelapp.features.people import people
from labelapp.features.people.resets import issue_reset
from labelapp.web.pages import page_of, refusal_shown
from labelapp.web.questions import confirm
from labelapp.web.requests import SignedInRequest
from prioritization.errors import InputError


def account_list(request: SignedInRequest) -> HttpResponse:
    require_site_admin(request.user)
    everyone = people.visible_people(request.user).prefetch_related("memberships__project")
    return render(request, "accounts/list.html", {"page": page_of(request, everyone)})


@never_cache
def person(request: SignedInRequest, pk: int) -> HttpResponse:
    actor, link = request.user, None
    person = people.fetch_person(actor, pk)
    if request.method == "POST":
        with refusal_shown(request):
            if request.POST.get("action") == "reset":
                link = request.build_absolute_uri(issue_reset(actor, person))
            else:
                _change(request, person, request.POST.get("action"))
        if not link:
            return redirect("account") if person == actor else redirect("person", pk)
    may_manage = people.may_manage(actor, person)
    shared = person.memberships.filter(project__in=projects_of(actor, Role.ADMIN))
    context = {
        "person": person,
        "link": link,
        "may_manage": may_manage,
        "memberships": shared.select_related("project").order_by("project__name"),
        "tokens": person.tokens.order_by("id") if may_manage else [],
    }
    return render(request, "accounts/person.html", context)


def _change(request: SignedInRequest, person: User, action: str | None) -> None:
    actor, back = request.user, reverse("person", args=[person.pk])
    if action == "deactivate":
        people.require_manager(actor, person)
        effect = (
            "They cannot sign in until the account is reactivated. Their sessions, API tokens and "
            "links end for good. Their answers stay."
        )
        confirm(request, f"Deactivate {person.username}?", effect, button="Deactivate", back=back)
        people.deactivate(actor, person)
    elif action == "reactivate":
        people.reactivate(actor, person)
    elif action == "promote":
        people.set_site_admin(actor, person, True)
    elif action == "demote":
        require_site_admin(actor)
        question = f"Remove {person.username} as site admin?"
        effect = (
            "They keep only the roles that projects gave them, and their invitations to other "
            "projects stop working. Only another site admin can make them one again."
        )
        confirm(request, question, effect, button="Remove as site admin", back=back)
        people.set_site_admin(actor, person, False)
    else:
        raise InputError("Use one of the page's buttons.")
