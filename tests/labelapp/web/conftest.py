import pytest

from tests.labelapp.helpers import Caller
from tests.labelapp.web.world import World


@pytest.fixture
def root(once, settings, camera_folder):
    settings.SOURCE_ROOTS = [camera_folder]
    settings.WEBHOOK_HOSTS = ["hooks.invalid"]
    return once(lambda: Caller("root", is_site_admin=True))


@pytest.fixture
def ours(root, once, model_file):
    return once(lambda: World(root, model_file, "zebra"))


@pytest.fixture
def theirs(root, once, model_file):
    return once(lambda: World(root, model_file, "okapi", is_whole=False))
