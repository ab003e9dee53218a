from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError

from prioritization.errors import InputError


class OperatorCommand(BaseCommand):
    """Ends with one line and status 1 when the input, a disk or a server is at fault."""

    requires_system_checks = ()  # They load every page, which takes seconds.

    def execute(self, *arguments: Any, **options: Any) -> str | None:
        try:
            return super().execute(*arguments, **options)
        except (InputError, OSError) as error:
            raise CommandError(str(error)) from error
        except OperationalError as error:
            raise CommandError(f"The database failed: {error}") from error
