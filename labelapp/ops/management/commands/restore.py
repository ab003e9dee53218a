from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from labelapp.ops.backups.commands import OperatorCommand
from labelapp.ops.backups.restoring import restore


class Command(OperatorCommand):
    help = "Fill an empty install from a backup, whichever database and storage either has."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="the folder that `backup` made")

    def handle(self, *, path: Path, **options: Any) -> None:
        manifest = restore(path)
        for name in manifest.lost_files:
            self.stderr.write(f"Lost before the backup was taken: {name}")
        self.stdout.write(f"Restored {manifest.summary}. Unfinished jobs go on at the next start.")
        for note in manifest.notes:
            self.stdout.write(note)
