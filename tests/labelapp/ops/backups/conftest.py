import functools

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder


@pytest.fixture(autouse=True)
def _as_if_migrated(empty_site, settings, tmp_path, monkeypatch):
    """The tests' tables come straight from the models, so no migration is on record."""
    settings.DATA_DIR, settings.FILE_UPLOAD_TEMP_DIR = tmp_path, tmp_path / "tmp"
    settings.FILE_UPLOAD_TEMP_DIR.mkdir()
    recorder = MigrationRecorder(connection)
    recorder.ensure_schema()
    recorder.flush()
    recorder.Migration.objects.bulk_create(
        recorder.Migration(app=app, name=name) for app, name in MigrationLoader(None).graph.nodes
    )
    monkeypatch.setattr(MigrationLoader, "project_state", _project_state)
    yield
    recorder.flush()


_uncached = MigrationLoader.project_state


@functools.cache
def _state_of(nodes):
    return _uncached(MigrationLoader(None), list(nodes))


def _project_state(loader, nodes=None, at_end=True):
    """Building the models of a set of migrations would be most of these tests' time."""
    return _state_of(tuple(nodes)) if nodes else _uncached(loader, nodes, at_end)
