from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from labelapp.ops.backups.commands import OperatorCommand
from labelapp.ops.backups.taking import back_up


class Command(OperatorCommand):
    help = "Copy the database and every stored file to a new folder, while the app runs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="a folder that does not exist yet")
        parser.add_argument(
            "--allow-lost-files",
            action="store_true",
            help="go on if files that rows name are missing or cut short",
        )

    def handle(self, *, path: Path, allow_lost_files: bool, **options: Any) -> None:
        manifest = back_up(path, allow_lost_files=allow_lost_files)
        for name in manifest.lost_files:
            self.stderr.write(f"Lost, and not in the backup: {name}")
        self.stdout.write(f"{path} holds {manifest.summary}.")
        for note in manifest.notes:
            self.stdout.write(note)
