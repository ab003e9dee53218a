import pytest

from labelapp.ops.monitoring import readiness


@pytest.fixture(autouse=True)
def _probe_the_storage_every_time(monkeypatch):
    monkeypatch.setattr(readiness, "STORAGE_PROBE_SECONDS", 1e-9)
