from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import transaction

from labelapp.base.errors import clean_name
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.projects.models import Project, Role
from labelapp.features.people.roles import set_role
from labelapp.features.people.tokens import create_token
from labelapp.ops.serving.database import migrate_if_new
from prioritization.errors import InputError


class Command(BaseCommand):
    help = "Print a new API token for a user, who is created if new."
    requires_system_checks = ()  # They load every page, which takes seconds.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument(
            "--role",
            choices=[role.name.lower() for role in Role],
            help="the role in --project; admin without a project makes a site admin",
        )
        parser.add_argument("--project", type=int, help="a project's id")

    def handle(self, *, name: str, role: str | None, project: int | None, **options: Any) -> None:
        migrate_if_new()
        try:
            with transaction.atomic():
                user = _user(name)
                _grant(user, Role[role.upper()] if role else None, project)
                token = create_token(user, "Made on the command line")
        except InputError as error:
            raise CommandError(str(error)) from error
        self.stdout.write(token)


def _user(name: str) -> User:
    name = User.normalize_username(name)
    try:
        User._meta.get_field("username").clean(name, None)
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from error
    user = User.objects.filter(username=name).first()
    return user or User.objects.create_user(clean_name(name, "A username"))


def _grant(user: User, role: Role | None, project_id: int | None) -> None:
    if project_id is not None:
        project = Project.objects.filter(pk=project_id).first()
        if project is None:
            raise InputError(f"There is no project {project_id}.")
        if role is None:
            raise InputError("Give the --role to have in that project.")
        set_role(project, user, role)
    elif role == Role.ADMIN:
        User.objects.filter(pk=user.pk).update(is_superuser=True)
        if not user.is_superuser:
            record(None, "Made a site admin", user.username)
    elif role is not None:
        raise InputError(f"The {role.label.lower()} role belongs to a project. Add --project ID.")
