from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UserCreationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from labelapp.base.errors import clean_name
from labelapp.base.invisible import as_seen
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.features.people import invitations, resets, tokens
from labelapp.features.people.oidc import identities
from labelapp.web.forms import Form, form_page, posted
from labelapp.web.questions import confirm
from labelapp.web.requests import SignedInRequest
from prioritization.errors import InputError


class NewAccountForm(UserCreationForm):
    class Meta:
        model = User
        fields = ("username",)

    def clean_username(self) -> str:
        name = _check_name(self.cleaned_data["username"], "A username")
        others = User.objects.exclude(username__iexact=name).values_list("username", flat=True)
        if as_seen(name).casefold() in {as_seen(each).casefold() for each in others}:
            raise forms.ValidationError("That looks like someone else's username. Choose another.")
        return super().clean_username()


class TokenForm(Form):
    name = forms.CharField(max_length=200, label="What the token is for")

    def clean_name(self) -> str:
        return _check_name(self.cleaned_data["name"], "A token's name")


def _check_name(name: str, what: str) -> str:
    try:
        return clean_name(name, what)
    except InputError as error:
        raise forms.ValidationError(str(error)) from error


@login_not_required
def join(request: HttpRequest, secret: str) -> HttpResponse:
    invitation = invitations.find_invitation(secret)
    member = request.user if isinstance(request.user, User) else None
    form: Any = (Form if member else NewAccountForm)(**posted(request))

    def save(values: dict[str, Any]) -> str:
        user = member or form.save(commit=False)
        project = invitations.accept(secret, user)
        login(request, user, backend="django.contrib.auth.backends.ModelBackend")
        return reverse("project", args=[project.pk]) if project else reverse("projects")

    return form_page(request, form, save, "accounts/join.html", invitation=invitation)


@never_cache
def account(request: SignedInRequest) -> HttpResponse:
    form, secret = TokenForm(**posted(request)), None
    if form.is_valid():
        form, secret = TokenForm(), tokens.create_token(request.user, form.cleaned_data["name"])
    context = {
        "form": form,
        "secret": secret,
        "tokens": request.user.tokens.order_by("id"),
        "is_connected": identities.is_connected(request.user),
    }
    return render(request, "accounts/account.html", context, status=400 if form.errors else 200)


@require_POST
def revoke_token(request: SignedInRequest, pk: int) -> HttpResponse:
    token = tokens.revocable_token(request.user, pk)
    is_own = token.user == request.user
    back = reverse("account") if is_own else reverse("person", args=[token.user_id])
    effect = "Programs that use it stop working at once, and need a new token."
    confirm(request, f"Revoke the token {token.name}?", effect, button="Revoke", back=back)
    tokens.revoke_token(request.user, pk)
    return redirect(back)


def change_password(request: SignedInRequest) -> HttpResponse:
    form = PasswordChangeForm(request.user, **posted(request))

    def save(values: dict[str, Any]) -> str:
        update_session_auth_hash(request, form.save())
        resets.withdraw(request.user)
        record(request.user, "Changed their password")
        messages.success(request, "Your password is changed.")
        return reverse("account")

    return form_page(request, form, save, title="Change your password", action="Change password")


@login_not_required
@never_cache
def reset_password(request: HttpRequest, secret: str) -> HttpResponse:
    user = resets.find_reset(secret).user
    form = SetPasswordForm(user, **posted(request))

    def save(values: dict[str, Any]) -> str:
        resets.use_reset(secret, values["new_password1"])
        messages.success(request, "Your password is set. Sign in with it.")
        return reverse("sign-in")

    title = f"Choose a password for {user.username}"
    return form_page(request, form, save, title=title, action="Set password")
