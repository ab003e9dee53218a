"""What a lead does to a queue, through the API."""

from labelapp.core.pools.models import Entry


def configure(desk, expect=200, **settings):
    path = f"/api/v1/queues/{desk.id}/settings"
    response = desk.caller.http.patch(path, settings, "application/json")
    assert response.status_code == expect, response.content
    return response.json()


def image_of(desk, file_name):
    return Entry.objects.get(pool=desk.pool, file_name=file_name).image_id


def review(desk, file_name, **body):
    return desk.caller.post(f"/images/{image_of(desk, file_name)}/review", **body)


def why_empty(desk, **body):
    claim = desk.post("/claim", count=1, **body)
    assert claim["items"] == []
    return claim["empty_because"]
