import time
from types import SimpleNamespace

import pytest

from labelapp.features.people.tokens import create_token
from labelapp_client import _connection, client
from tests.labelapp.helpers import drain


@pytest.fixture
def token(live_server, site, monkeypatch, tmp_path):
    """The app over real HTTP, in this process. Jobs run where a client would sleep."""
    token = create_token(site.admin.user, "ci")
    monkeypatch.setenv("LABELAPP_URL", live_server.url)
    monkeypatch.setenv("LABELAPP_TOKEN", token)
    monkeypatch.chdir(tmp_path)
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=lambda seconds: drain())
    for module in (client, _connection):
        monkeypatch.setattr(module, "time", clock)
    return token
