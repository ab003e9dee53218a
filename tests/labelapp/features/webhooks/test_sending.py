import json
import socket

import pytest
from django.utils import timezone

from labelapp.core.projects.models import Role
from labelapp.features.webhooks import sending
from labelapp.features.webhooks.models import Delivery, Webhook
from labelapp.features.webhooks.signing import signed_headers
from tests.labelapp.features.webhooks.receiver import receiving


@pytest.fixture
def receiver(settings):
    with receiving() as server:
        settings.WEBHOOK_HOSTS = [server.host]
        yield server


@pytest.fixture
def add(site, receiver):
    def add(**body):
        url = f"http://{receiver.host}/in?x=1"
        return site.admin.post(f"/projects/{site.project}/webhooks", url=url, **body)

    return add


@pytest.fixture
def connections(monkeypatch):
    """Attempts to connect, none of which is let through."""
    tried = []
    monkeypatch.setattr(socket, "create_connection", lambda address, *_: tried.append(address))
    return tried


def test_the_signature_is_that_of_the_standards_example():
    secret, message = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek"
    headers = signed_headers(secret, message, 1614265330, '{"test": 2432232314}')
    assert headers["webhook-signature"] == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_a_retrain_only_stores_its_message_which_then_arrives_signed(site, add, receiver):
    webhook = add(events=["retrain.finished"])
    desk = site.add_queue()
    desk.label(4)
    job = desk.retrain()["job"]
    assert receiver.requests == []
    sending.send_due()
    sending.send_due()
    [(path, headers, body)] = receiver.requests
    sent = headers["webhook-id"], int(headers["webhook-timestamp"]), body
    assert signed_headers(webhook["secret"], *sent).items() <= dict(headers).items()
    message = json.loads(body)
    assert (path, message["type"]) == ("/in?x=1", "retrain.finished")
    facts = {"job": job, "state": "done", "queue": desk.id, "ranker_version": 1}
    assert facts.items() <= message["data"].items()
    assert message["data"]["accuracy"] == desk.metrics()["accuracy"] is not None
    assert "secret" not in site.admin.get(f"/projects/{site.project}/webhooks")[0]
    page = site.admin.browser.get(f"/projects/{site.project}/webhooks/").text
    assert ("Delivered" in page, webhook["secret"] in page) == (True, False)


def test_a_failed_delivery_is_retried_with_growing_pauses_and_then_given_up(site, add, receiver):
    add()
    receiver.status, pauses = 500, []
    site.add_pool(b"no images", expect="failed")
    while Delivery.objects.filter(state="pending").update(next_attempt_at=timezone.now()):
        sending.send_due()
        if due := Delivery.objects.get().next_attempt_at:
            pauses.append(due - timezone.now())
    assert (len(receiver.requests), len(pauses), pauses) == (7, 6, sorted(pauses))
    assert len({headers["webhook-id"] for _, headers, _ in receiver.requests}) == 1
    assert json.loads(receiver.requests[0][2])["data"]["state"] == "failed"
    assert (Delivery.objects.get().state, Delivery.objects.get().outcome) == ("failed", "HTTP 500")


def test_a_redirect_is_not_followed_and_silence_is_not_waited_for(site, add, receiver, monkeypatch):
    path = f"/webhooks/{add()['id']}"
    site.member("lead", Role.LEAD).post(f"{path}/test", expect=403)
    receiver.status = 302
    site.admin.post(f"{path}/test")
    sending.send_due()
    assert len(receiver.requests) == 1
    receiver.may_answer.clear()
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 0.05)
    site.admin.post(f"{path}/test")
    sending.send_due()
    assert [(each["state"], each["outcome"]) for each in site.admin.get(f"{path}/deliveries")] == [
        ("failed", "No answer in time."),
        ("failed", "HTTP 302. Redirects are not followed."),
    ]


def test_only_listed_hosts_can_be_added(site, settings, connections):
    path = f"/projects/{site.project}/webhooks"
    assert "LABELAPP_WEBHOOK_HOSTS" in site.admin.browser.get(f"{path}/").text
    site.admin.post(path, url="https://ok.invalid/", expect=400)
    settings.WEBHOOK_HOSTS = ["ok.invalid"]
    for url in (
        "https://other.invalid/",
        "https://ok.invalid.other.invalid/",
        "https://ok.invalid@other.invalid/",
        "https://ok.invalid:8443/",
        "https://ok.invalid:port/",
        "https://ok.invalid/a b",
        "ftp://ok.invalid/",
        "ok.invalid",
    ):
        site.admin.post(path, url=url, expect=400)
    site.admin.post(path, url="https://ok.invalid/", events=[], expect=400)
    assert (Webhook.objects.count(), connections) == (0, [])


def test_nothing_goes_to_a_host_that_was_taken_off_the_list(site, settings, connections):
    settings.WEBHOOK_HOSTS = ["ok.invalid"]
    site.admin.post(f"/projects/{site.project}/webhooks", url="https://OK.invalid/")
    site.add_pool(b"no images", expect="failed")
    settings.WEBHOOK_HOSTS = []
    sending.send_due()
    assert (Delivery.objects.get().state, connections) == ("failed", [])
