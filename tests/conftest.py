import gc

import pytest
from django.db import connection
from hypothesis import settings

from prioritization.cli import scoring
from tests import needs

# With torch and transformers loaded, a full collection walks a great many objects.
gc.set_threshold(50_000)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARING_SERVERS = {"browser", "faults"}
# Left to the end, these folders would keep one core idle.
SLOWEST_FIRST = {"browser": 0, "faults": 1, "serving": 2}


@pytest.fixture(scope="session")
def shared_data():
    return needs.shared_data()


@pytest.fixture(autouse=True)
def _no_real_encoder(monkeypatch):
    """For the command line. The app's settings and the live servers turn theirs off."""
    monkeypatch.setattr(scoring, "DEFAULT_ENCODER", "/no/such/encoder")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """A file's tests stay in one process. So do those of a folder that shares its servers."""
    if connection.vendor == "postgresql":
        items[:] = [item for item in items if "django_db_setup" in item.fixturenames]
    for item in items:
        folder = item.path.parent.name
        if not item.get_closest_marker("xdist_group"):
            group = folder if folder in SHARING_SERVERS else f"{folder}.{item.path.stem}"
            item.add_marker(pytest.mark.xdist_group(group))
    result = yield
    items.sort(key=lambda item: SLOWEST_FIRST.get(item.path.parent.name, len(SLOWEST_FIRST)))
    return result


def pytest_collection_finish():
    gc.freeze()
