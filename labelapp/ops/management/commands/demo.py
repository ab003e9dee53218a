from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from labelapp.ops.demo import mnist as mnist_demo
from labelapp.ops.demo import mnist_files, road_signs
from labelapp.ops.demo.project import create_demo
from labelapp.ops.serving.database import migrate_if_new
from prioritization.errors import InputError


class Command(BaseCommand):
    help = "Make a demo project and an account for each role. Needs no network unless asked."
    requires_system_checks = ()  # They load every page, which takes seconds.

    def add_arguments(self, parser: CommandParser) -> None:
        source = parser.add_mutually_exclusive_group()
        source.add_argument("--mnist", type=Path, metavar="FOLDER", help="use MNIST from a folder")
        source.add_argument("--download", action="store_true", help="download MNIST (11 MB)")

    def handle(self, *, mnist: Path | None, download: bool, **options: Any) -> None:
        migrate_if_new()
        try:
            if mnist or download:
                digits = mnist_files.mnist_in(mnist) if mnist else mnist_files.download_mnist()
                demo = mnist_demo.build(*digits)
            else:
                demo = road_signs.build()
        except InputError as error:
            raise CommandError(str(error)) from error
        passwords = create_demo(demo)
        self.stdout.write(
            f'\nSign in to "{demo.name}" with one of these. They are shown only once.'
        )
        for username, password in passwords.items():
            self.stdout.write(f"  {username:<12}{password}")
