from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from prometheus_client.parser import text_string_to_metric_families

from labelapp.core.jobs import presence
from labelapp.core.jobs.models import Lane, Step, Task
from labelapp.core.jobs.services import start_job
from tests.labelapp.ops.monitoring.test_readiness import refuse

TOKEN = "a token for the scraper"


def ask(token=TOKEN):
    return Client().get("/metrics", headers={"Authorization": f"Bearer {token}"})


def scrape():
    families = text_string_to_metric_families(ask().text)
    return {
        (sample.name.removeprefix("labelapp_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_only_the_token_opens_them(site, settings):
    assert ask("").status_code == 404
    settings.METRICS_TOKEN = TOKEN
    refused = [ask(""), ask("wröng"), site.admin.http.get("/metrics")]
    assert [each.status_code for each in refused] == [401] * 3
    assert ask().status_code == 200


def test_they_follow_the_work_in_as_many_queries_and_hold_no_names(site, settings):
    settings.METRICS_TOKEN = TOKEN
    with CaptureQueriesContext(connection) as queries:
        before = scrape()
    queries_when_empty = len(queries)

    ann = site.add_queue().of(site.member("zebra"))
    ann.answer(ann.claim(3)[0], "cat")
    start_job(site.project, "zebra", [Step(task=Task.RERANK)])
    presence.check_in("zebra@host", [Lane.INFERENCE])
    Client().generic("ZEBRA", "/zebra?zebra")
    with CaptureQueriesContext(connection) as queries:
        after = scrape()

    assert len(queries) == queries_when_empty
    assert (after["answers",], after["leases",], after["jobs", "queued"]) == (1, 2, 1)
    assert (after["workers", "inference"], after["workers", "ranking"]) == (1, 0)
    assert (after["waiting_steps", "inference"], after["waiting_steps", "ranking"]) == (0, 1)
    assert after["longest_wait_seconds", "ranking"] > 0
    claims = "requests_total", "POST", "/api/v1/queues/<int:queue_id>/claim", "200"
    assert after[claims] == before.get(claims, 0) + 1
    assert "zebra" not in ask().text.lower()

    with connection.execute_wrapper(refuse):
        assert scrape()["ready", "database"] == 0
