from typing import Any

from django.core.management.base import CommandError

from labelapp.ops.backups.checking import compare
from labelapp.ops.backups.commands import OperatorCommand


class Command(OperatorCommand):
    help = "List missing, truncated and unreferenced files, and fail if there are any."

    def handle(self, **options: Any) -> None:
        found = compare()
        faults = {
            "missing": found.missing,
            "truncated": found.truncated,
            "unreferenced": [file.name for file in found.unreferenced],
        }
        for fault, names in faults.items():
            for name in names:
                self.stdout.write(f"{fault} {name}")
        if counts := [f"{len(names):,} {fault}" for fault, names in faults.items() if names]:
            raise CommandError(f"Files and rows do not agree: {', '.join(counts)}.")
        recent = f" {len(found.recent):,} more are too new to judge." if found.recent else ""
        self.stdout.write(f"All {len(found.named):,} files that rows name are whole.{recent}")
