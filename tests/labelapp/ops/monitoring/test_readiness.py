from django.db import OperationalError, connection
from django.utils import timezone

from labelapp.core.jobs import presence
from labelapp.core.jobs.models import Lane, Worker
from tests.labelapp.helpers import stored_files

WORKERS = ["inference worker", "ranking worker", "verifying worker"]


def missing(client):
    response = client.get("/readyz")
    body = response.json()
    assert set(body) == {"status", "missing"}
    assert response.status_code == (503 if body["missing"] else 200)
    return body["missing"]


def refuse(*query):
    raise OperationalError("no route to db.internal")


def test_it_names_each_missing_part_and_nothing_more(empty_site, client, settings, tmp_path):
    assert missing(client) == WORKERS
    presence.check_in("worker@host", Lane.values)
    assert missing(client) == []
    assert not stored_files()

    Worker.objects.filter(lane=Lane.RANKING).update(seen_at=timezone.now() - presence.LOST_AFTER)
    assert missing(client) == ["ranking worker"]

    with connection.execute_wrapper(refuse):
        assert missing(client) == ["database", *WORKERS]
        assert client.get("/healthz").json() == {"status": "ok"}

    settings.MEDIA_ROOT = tmp_path / "a file"
    settings.MEDIA_ROOT.touch()
    assert missing(client) == ["storage", "ranking worker"]
