"""Behind the real PgBouncer in transaction mode, with nothing changed but the port."""

import threading
import tracemalloc
from types import SimpleNamespace

from django.db import transaction

from labelapp.core.projects.models import Project
from labelapp.ops.serving import database
from tests.labelapp.helpers import npz
from tests.live import wait_for
from tests.models import random_images


def test_labels_go_from_an_upload_to_an_export(pooled):
    pool = pooled.add_pool(npz(random_images(6)))["id"]
    pooled.import_labels(pool, {"1": "cat", "4": "dog"})
    desk = pooled.add_queue()
    desk.label(3)
    for source, count in ((f"pools/{pool}", 2), (f"queues/{desk.id}", 3)):
        exported = pooled.admin.http.get(f"/api/v1/{source}/export").getvalue()
        assert len(exported.splitlines()) == 1 + count


def test_a_long_result_is_read_in_little_memory_while_others_commit(pooled):
    rows = Project.objects.extra(select={"n": "generate_series(1, 40000) || repeat('x', 500)"})
    tracemalloc.start()
    count = 0
    for count, text in enumerate(rows.values_list("n", flat=True).iterator(500), 1):
        if count % 10_000 == 0:
            with transaction.atomic():
                Project.objects.update(name=text.rstrip("x"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, Project.objects.get().name) == (40_000, "40000")
    assert peak < 5e6  # of 20 MB


def test_starts_take_turns(pooled, monkeypatch):
    events = []
    monkeypatch.setattr(database, "time", SimpleNamespace(sleep=lambda _: events.append("waits")))

    def start():
        with database._one_start_at_a_time():
            events.append("starts")

    with database._one_start_at_a_time():
        (second := threading.Thread(target=start)).start()
        wait_for(lambda: events)
        assert Project.objects.count() == 1
        assert "starts" not in events
    second.join(60)
    assert events[-1] == "starts"
