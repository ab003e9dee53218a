from typing import Any

from django.core.files.storage import default_storage
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import OperationalError

from labelapp.core.jobs.models import Lane
from labelapp.core.pools.models import Pack
from labelapp.ops.serving.database import is_migrated
from labelapp.ops.serving.processes import count, supervised


class Command(BaseCommand):
    help = "Run one worker until Ctrl-C, beside `serve` on this machine or another."
    requires_system_checks = ()  # They load every page, which takes seconds.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("lane", choices=Lane.values)
        parser.add_argument("--threads", type=count, metavar="N", help="default: every core")
        parser.add_argument("--data-dir", help="the folder that `serve` has, if on its machine")

    def handle(self, *, lane: str, threads: int | None, **options: Any) -> None:
        with supervised() as processes:
            if not _is_migrated():
                self._say(
                    "Waiting for `serve` of this version to make or update the tables. If it is "
                    "running, give this worker the same DATABASE_URL or --data-dir."
                )
                while not _is_migrated():
                    if not processes.tick(1):
                        return
            _check_files_are_shared()
            self._say(f"Starting {processes.start_worker(lane, threads)}  (Ctrl-C stops it)")
            while processes.tick(1):
                pass

    def _say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()


def _is_migrated() -> bool:
    try:
        return is_migrated()
    except OperationalError as error:
        raise CommandError(f"Cannot reach the database: {error}") from error


def _check_files_are_shared() -> None:
    """Or this worker would fail every job, and store files where no one else finds them."""
    newest = Pack.objects.order_by("-pk").values_list("file", flat=True)[:3]
    if newest and not any(map(default_storage.exists, newest)):
        raise CommandError(
            "The database names images that this worker cannot find. Give it the "
            "LABELAPP_S3_* settings that `serve` has or, on the same machine, its --data-dir."
        )
