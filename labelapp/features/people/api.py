from datetime import date, datetime
from typing import Any

from ninja import Field, Router, Schema

from labelapp.core.accounts.models import User
from labelapp.core.projects.access import require_site_admin
from labelapp.features.people import people, tokens
from labelapp.features.people.resets import issue_reset
from labelapp.web.authentication import checked_by
from labelapp.web.requests import SignedInRequest

router = Router(tags=["People"])


class UserOut(Schema):
    id: int
    username: str
    is_active: bool
    is_site_admin: bool = Field(validation_alias="is_superuser")
    last_login: datetime | None


class SiteAdminIn(Schema):
    is_site_admin: bool


class LinkOut(Schema):
    url: str


class TokenOut(Schema):
    id: int
    name: str
    created_at: datetime
    last_used_on: date | None


def _site_admins(user: User, user_id: int) -> None:
    people.fetch_person(user, user_id)  # first, so that an outsider learns nothing
    require_site_admin(user)


@router.get("/me", response=UserOut)
def get_me(request: SignedInRequest) -> User:
    """The account that the token or the session belongs to."""
    return request.user


@router.get("/users", response=list[UserOut])
def list_users(request: SignedInRequest) -> Any:
    """The members of the projects that you are an admin of. A site admin sees everyone."""
    return people.visible_people(request.user)


@router.post("/users/{int:user_id}/deactivate", response=UserOut)
def deactivate_user(request: SignedInRequest, user_id: int) -> User:
    """Ends the account's sessions, tokens and links, and frees its images. Its answers stay.

    Like the other calls on an account, it needs the admin role in all of the account's projects.
    """
    people.deactivate(request.user, people.fetch_person(request.user, user_id))
    return User.objects.get(pk=user_id)


@router.post("/users/{int:user_id}/reactivate", response=UserOut)
def reactivate_user(request: SignedInRequest, user_id: int) -> User:
    """The password works again. Old sessions and tokens do not."""
    people.reactivate(request.user, people.fetch_person(request.user, user_id))
    return User.objects.get(pk=user_id)


@router.post("/users/{int:user_id}/site-admin", response=UserOut, auth=checked_by(_site_admins))
def set_site_admin(request: SignedInRequest, user_id: int, body: SiteAdminIn) -> User:
    """Site admins only. The last one cannot step down."""
    person = people.fetch_person(request.user, user_id)
    people.set_site_admin(request.user, person, body.is_site_admin)
    return User.objects.get(pk=user_id)


@router.post("/users/{int:user_id}/password-link", response=LinkOut)
def make_password_link(request: SignedInRequest, user_id: int) -> LinkOut:
    """A link that sets the account's password, once, within a day. It replaces any earlier one."""
    path = issue_reset(request.user, people.fetch_person(request.user, user_id))
    return LinkOut(url=request.build_absolute_uri(path))


@router.get("/users/{int:user_id}/tokens", response=list[TokenOut])
def list_tokens(request: SignedInRequest, user_id: int) -> Any:
    """Your own tokens, or those of an account that you manage. Secrets are not stored."""
    person = request.user
    if user_id != person.pk:
        person = people.fetch_person(request.user, user_id)
        people.require_manager(request.user, person)
    return person.tokens.order_by("id")


@router.delete("/tokens/{int:token_id}", response={204: None})
def revoke_token(request: SignedInRequest, token_id: int) -> None:
    """It stops working at once."""
    tokens.revoke_token(request.user, token_id)
