import time
from pathlib import Path
from typing import Any

from django.core.exceptions import PermissionDenied
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.http import Http404

from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.jobs.models import Job
from labelapp.core.jobs.presence import lane_warnings
from labelapp.core.pools.models import Pool
from labelapp.core.pools.services import add_images, upload_pool
from labelapp.core.projects.models import Project
from labelapp.web.access import fetch
from prioritization.errors import InputError


class Command(BaseCommand):
    help = "Import a folder or an archive of this server, which the workers must be able to read."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path)
        parser.add_argument("--user", required=True, help="the account that it is done as")
        target = parser.add_mutually_exclusive_group(required=True)
        target.add_argument("--project", type=int, help="a project's id, to make a new pool")
        target.add_argument("--pool", type=int, help="a pool's id, to add the images to it")
        parser.add_argument("--name", default="", help="the new pool's name")
        parser.add_argument(
            "--without-labels", action="store_true", help="only offer a data set's own labels"
        )
        parser.add_argument("--wait", action="store_true", help="stay until the import has ended")

    def handle(self, *, wait: bool, **options: Any) -> None:
        try:
            pool, job = _start(**options)
        except (InputError, Http404, PermissionDenied) as error:
            raise CommandError(str(error)) from error
        self.stdout.write(f"Pool {pool.pk}, job {job.pk}. The server's workers import it.")
        for warning in lane_warnings(needed_by=job):
            self.stderr.write(warning)
        if wait:
            self._wait(pool, job)

    def _wait(self, pool: Pool, job: Job) -> None:
        while job.is_active:
            time.sleep(1)
            job.refresh_from_db()
        if job.state != Job.State.DONE:
            raise CommandError(job.error or "The import was cancelled.")
        for warning in job.warnings:
            self.stderr.write(warning)
        segment = pool.segments.get(job=job)
        left_out = segment.rejections.count()
        self.stdout.write(f"Images added: {segment.size:,}. Files left out: {left_out:,}.")


def _start(
    *,
    path: Path,
    user: str,
    project: int | None,
    pool: int | None,
    name: str,
    without_labels: bool,
    **_: Any,
) -> tuple[Pool, Job]:
    path = Path(path).resolve()
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    account = User.objects.filter(username=User.normalize_username(user), is_active=True).first()
    if account is None:
        raise InputError(f"There is no active account {user!r}.")
    if project is not None:
        parent, action = fetch(account, Project, project), "Uploaded a pool"
        target, job = upload_pool(account, parent, path, name=name, with_labels=not without_labels)
    elif name:
        raise InputError("Only a new pool takes a --name.")
    else:
        assert pool is not None
        target, action = fetch(account, Pool, pool), "Added images"
        job = add_images(account, target, path, with_labels=not without_labels).job
    record(account, action, f"pool {target.name}, on the command line", target.project)
    return target, job
