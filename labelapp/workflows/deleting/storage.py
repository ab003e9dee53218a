"""Which stored files belong to a row, and their removal."""

import logging
from collections.abc import Iterable

from django.core.files.storage import default_storage
from django.db import models

from labelapp.core.classifiers.models import Revision
from labelapp.core.projects.models import Project
from labelapp.core.ranking.models import Queue

logger = logging.getLogger(__name__)

# `queues/7` belongs to queue 7, with any file that a crashed step left there and no row names.
FOLDERS: dict[type[models.Model], tuple[str, ...]] = {
    Project: ("packs", "embeddings"),
    Queue: ("queues",),
    Revision: ("signals",),
}


def folders_of(kind: type[models.Model], pk: int) -> list[str]:
    return [f"{folder}/{pk}" for folder in FOLDERS.get(kind, ())]


def remove(paths: Iterable[str]) -> None:
    """Files or whole folders. One that cannot go does not keep the others."""
    for path in paths:
        try:
            _remove(path)
        except OSError:
            logger.exception("Could not delete %s", path)


def _remove(path: str) -> None:
    try:
        folders, names = default_storage.listdir(path)
    except (FileNotFoundError, NotADirectoryError):
        folders, names = [], []
    for name in (*folders, *names):
        _remove(f"{path}/{name}")
    default_storage.delete(path)
