import pytest


@pytest.fixture
def root(site, settings, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    settings.SOURCE_ROOTS = [str(root)]
    return root


@pytest.fixture
def folder(root):
    (root / "camera").mkdir()
    return root / "camera"
