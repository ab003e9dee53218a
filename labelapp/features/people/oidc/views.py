import re
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from labelapp.base.errors import Conflict
from labelapp.base.request_state import nothing_to_record
from labelapp.core.accounts.models import User
from labelapp.features.people.oidc import identities, provider
from labelapp.web.forms import Form, posted
from labelapp.web.pages import refusal_shown
from labelapp.web.requests import SignedInRequest


class PasswordForm(Form):
    password = forms.CharField(strip=False, widget=forms.PasswordInput, label="Your password")


def _require_provider() -> None:
    if not settings.OIDC_ISSUER:
        raise Http404("This site has no single sign-on.")


@login_not_required
@require_GET
@never_cache
def start(request: HttpRequest) -> HttpResponse:
    _require_provider()
    then = request.GET.get("next", "")
    request.session["oidc"] = {
        "next": then if url_has_allowed_host_and_scheme(then, None) else reverse("projects"),
        "connects": request.session.pop("oidc_may_connect", False),
    }
    with refusal_shown(request):
        return provider.redirect_to(request)
    return _back(request)


@login_not_required
@require_GET
@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    _require_provider()
    with refusal_shown(request):
        claims = provider.claims_of(request)
        intent: dict[str, Any] = request.session.pop("oidc", {})
        if intent.get("connects") and isinstance(request.user, User):
            identities.connect(request.user, claims)
            messages.success(request, f"You can now sign in with {settings.OIDC_NAME}.")
        else:
            return _sign_in(request, claims, intent.get("next") or reverse("projects"))
    return _back(request)


def _sign_in(request: HttpRequest, claims: provider.Claims, then: str) -> HttpResponse:
    user = identities.account_of(claims)
    if user is None:
        invitation = re.fullmatch(r"/join/([\w-]+)/", then)
        if not invitation:
            raise Conflict(
                f"No account here is connected to that {settings.OIDC_NAME} identity. Open an "
                "invitation, or sign in with your password and connect it on your account page."
            )
        user, then = identities.join(invitation[1], claims), reverse("projects")
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    return HttpResponseRedirect(then)


def _back(request: HttpRequest) -> HttpResponse:
    return redirect("account" if request.user.is_authenticated else "sign-in")


def connect(request: SignedInRequest) -> HttpResponse:
    """Asks for the password, or a borrowed session would become a lasting way in."""
    _require_provider()
    form = PasswordForm(**posted(request))
    if form.is_valid() and not request.user.check_password(form.cleaned_data["password"]):
        form.add_error("password", "That is not your password.")
    if not form.is_valid():
        context = {"form": form, "title": f"Connect {settings.OIDC_NAME}", "action": "Continue"}
        return render(request, "form.html", context, status=400 if form.errors else 200)
    request.session["oidc_may_connect"] = True
    nothing_to_record()
    # A page between the two: the content policy stops a form that redirects to another site.
    return render(request, "accounts/to_provider.html")


@require_POST
def disconnect(request: SignedInRequest) -> HttpResponse:
    _require_provider()
    with refusal_shown(request):
        identities.disconnect(request.user)
    return redirect("account")
