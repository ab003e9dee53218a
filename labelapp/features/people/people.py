"""What an admin may do to someone else's account."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import F, QuerySet
from django.http import Http404

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_accounts
from labelapp.core.accounts.models import PasswordReset, User
from labelapp.core.activity.log import record
from labelapp.core.labeling.leases import end_barred
from labelapp.core.labeling.models import Lease
from labelapp.core.projects.access import projects_of, require_site_admin
from labelapp.core.projects.models import Invitation, Role


def visible_people(actor: User) -> QuerySet[User]:
    """Everyone, to a site admin; otherwise the members of the projects that the actor runs."""
    people = User.objects.order_by("username")
    if actor.is_superuser:
        return people
    return people.filter(memberships__project__in=projects_of(actor, Role.ADMIN)).distinct()


def fetch_person(actor: User, pk: int) -> User:
    if person := visible_people(actor).filter(pk=pk).first():
        return person
    raise Http404(f"There is no account {pk} in the projects that you are an admin of.")


def may_manage(actor: User, person: User) -> bool:
    """Whoever can reset a password can become that person, so it must gain them nothing."""
    if not actor.is_active or actor.is_superuser:
        return actor.is_active
    if person.is_superuser:
        return False
    reached = set(person.memberships.values_list("project", flat=True))
    run = set(projects_of(actor, Role.ADMIN).values_list("pk", flat=True))
    return bool(reached) and reached <= run


def require_manager(actor: User, person: User) -> None:
    if not may_manage(actor, person):
        raise PermissionDenied(
            f"{person.username} also has access outside your projects, so only a site admin can "
            "change the account. You can still remove them from your project."
        )


def record_about(person: User, actor: User, action: str) -> None:
    """In the log of each of the person's projects, since it bears on them all."""
    memberships = person.memberships.select_related("project")
    for membership in memberships:
        record(actor, action, person.username, membership.project)
    if not memberships:
        record(actor, action, person.username)


@transaction.atomic
def deactivate(actor: User, person: User) -> None:
    """Ends every way into the account and frees its images. Its answers stay."""
    _lock(actor, person)
    require_manager(actor, person)
    if actor == person:
        raise Conflict("You cannot deactivate your own account. Ask another admin.")
    _keep_a_site_admin(besides=person)
    User.objects.filter(pk=person.pk).update(is_active=False, session_epoch=F("session_epoch") + 1)
    person.tokens.all().delete()
    PasswordReset.objects.filter(user=person).delete()
    Invitation.objects.filter(created_by=person).delete()
    end_barred(Lease.objects.filter(user=person))
    record_about(person, actor, "Deactivated an account")


@transaction.atomic
def reactivate(actor: User, person: User) -> None:
    require_manager(actor, person)
    User.objects.filter(pk=person.pk).update(is_active=True)
    record_about(person, actor, "Reactivated an account")


@transaction.atomic
def set_site_admin(actor: User, person: User, is_site_admin: bool) -> None:
    _lock(actor, person)
    require_site_admin(actor)
    if not is_site_admin:
        _keep_a_site_admin(besides=person)
        still_run = person.memberships.filter(role=Role.ADMIN).values("project")
        Invitation.objects.filter(created_by=person).exclude(project__in=still_run).delete()
    User.objects.filter(pk=person.pk).update(is_superuser=is_site_admin)
    end_barred(Lease.objects.filter(user=person))
    record(actor, "Made a site admin" if is_site_admin else "Removed a site admin", person.username)


def _lock(actor: User, person: User) -> None:
    """And read both again, or two admins could shut each other out at the same time."""
    lock_accounts()
    for user in (actor, person):
        user.refresh_from_db(fields=["is_active", "is_superuser"])


def _keep_a_site_admin(*, besides: User) -> None:
    others = User.objects.filter(is_superuser=True, is_active=True).exclude(pk=besides.pk)
    if besides.has_usable_password():
        others = others.exclude(password__startswith="!")
    if besides.is_superuser and besides.is_active and not others.exists():
        raise Conflict(
            f"{besides.username} is the last site admin who can sign in. Make another one first."
        )
