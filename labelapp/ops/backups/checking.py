"""Compares storage with the names that the database holds, while the app runs."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Min
from django.utils import timezone

from labelapp.base import files
from labelapp.core.jobs.models import Job
from labelapp.ops.backups.references import named_files
from labelapp.ops.backups.schema import Schema, snapshot

GRACE = timedelta(hours=12)


@dataclass(frozen=True)
class Findings:
    named: dict[str, files.Stored]
    missing: list[str]
    truncated: list[str]
    unreferenced: list[files.Stored]
    recent: list[files.Stored]  # unreferenced, but their rows may be on their way


def in_use_since() -> datetime:
    """A file is written before its row, and a running step wrote none before its job began."""
    running = Job.objects.filter(steps__owner__isnull=False)
    return (running.aggregate(first=Min("created_at"))["first"] or timezone.now()) - GRACE


def compare() -> Findings:
    tables = Schema.of_install().tables.values()
    cutoff = in_use_since()
    with snapshot():
        before = named_files(tables)
    stored = {file.name: file for file in files.listing()}
    with snapshot():
        after = named_files(tables)
    throughout = sorted(before & after)  # The others came or went during the listing.
    others = [stored[name] for name in sorted(stored.keys() - before - after)]
    named = {name: stored[name] for name in throughout if name in stored}
    return Findings(
        named=named,
        missing=[name for name in throughout if name not in stored],
        truncated=[name for name, file in named.items() if not files.is_whole(name, file.size)],
        unreferenced=[file for file in others if file.written_at < cutoff],
        recent=[file for file in others if file.written_at >= cutoff],
    )
