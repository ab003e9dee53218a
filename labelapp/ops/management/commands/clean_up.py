from typing import Any

from django.core.management.base import CommandParser

from labelapp.ops.backups.cleaning import clean_up
from labelapp.ops.backups.commands import OperatorCommand


class Command(OperatorCommand):
    help = "Remove the files that `check_files` calls unreferenced, and other leftovers."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--force",
            action="store_true",
            help="even if the database does not look like this storage's own",
        )

    def handle(self, *, force: bool, **options: Any) -> None:
        self.stdout.write(clean_up(force=force))
