"""The real web server, before a few views that show what Django was given."""

import http.client
import itertools
import json
import socket
import threading
import zlib

import pytest
from django.http import HttpResponse, JsonResponse, StreamingHttpResponse
from django.urls import path

from labelapp.web.gateway import application, bodies
from tests.labelapp.web.gateway.running import web_server
from tests.live import wait_for

MIB = 2**20
LARGE = bytes(range(256)) * (MIB // 8)  # 32 MiB: more than the sockets' buffers hold
MORE_THAN_THE_THREADS = application.THREADS + 1
downloads_ended = threading.Semaphore(0)
seen = []


def describe(request, name):
    seen.append(name)
    facts = {"crc32": zlib.crc32(request.read()), "name": name, "https": request.is_secure()}
    return JsonResponse(facts | {"address": request.META["REMOTE_ADDR"]})


def endless(request):
    def pieces():
        try:
            yield from itertools.repeat(bytes(MIB))
        finally:
            downloads_ended.release()

    return StreamingHttpResponse(pieces())


def failing(request):
    def pieces():
        yield b"Incomplete"
        raise RuntimeError

    return StreamingHttpResponse(pieces())


urlpatterns = [
    path("describe/<name>", describe),
    path("forbidden", lambda request: HttpResponse(status=403)),
    path("endless", endless),
    path("failing", failing),
]


@pytest.fixture
def connect(settings, monkeypatch):
    monkeypatch.setattr(application, "refuse_strangers", lambda environ: None)
    settings.ROOT_URLCONF, settings.MIDDLEWARE = __name__, []
    seen.clear()
    with web_server() as connect:
        yield connect


def ask(link, body=None, headers=None, path="/describe/it"):
    link.request("POST", path, body, headers or {})
    response = link.getresponse()
    return response.status, json.loads(response.read() or "null")


def begin_upload(link, length):
    link.putrequest("POST", "/describe/unfinished")
    link.putheader("Content-Length", length)
    link.endheaders(b"a start")
    return link


def test_a_body_arrives_whole_with_a_length_or_in_chunks(connect):
    link = connect()
    for body in (LARGE, iter([LARGE[:5], LARGE[5:]])):
        facts = ask(link, body, path="/describe/gr%C3%BCn")[1]
        assert (facts["crc32"], facts["name"]) == (zlib.crc32(LARGE), "grün")


def test_an_offer_of_http_2_loses_no_body(connect):
    facts = ask(connect(), b"labels", {"Connection": "Upgrade", "Upgrade": "h2c"})[1]
    assert facts["crc32"] == zlib.crc32(b"labels")


def test_a_client_that_sends_everything_first_hears_its_refusal(connect, settings):
    closing = {"Connection": "close"}
    assert ask(connect(), LARGE, closing, "/forbidden")[0] == 403
    settings.MAX_UPLOAD_BYTES = MIB
    refusal = 413, {"detail": "This server takes requests of up to 1,048,576 bytes."}
    assert ask(connect(), LARGE, closing) == ask(connect(), iter([LARGE]), closing) == refusal
    assert ask(connect(), LARGE[:MIB])[0] == 200


def test_too_long_a_body_is_refused_before_it_is_sent(connect, settings):
    assert begin_upload(connect(), settings.MAX_UPLOAD_BYTES + 1).getresponse().status == 413


def test_a_body_that_stops_short_never_reaches_django(connect, monkeypatch):
    monkeypatch.setattr(bodies, "STALLED_SECONDS", 0.2)
    begin_upload(connect(), 100).close()
    assert begin_upload(connect(), 100).getresponse().status == 408
    assert seen == []


def test_stalled_and_idle_clients_hold_up_nobody(connect):
    downloads = []
    for _ in range(MORE_THAN_THE_THREADS):
        begin_upload(connect(), 100)
        connect().send(b"GET /half a line")
        downloads.append(link := connect())
        link.request("GET", "/endless")
        assert link.getresponse().status == 200
    for _ in range(200):
        connect().connect()
    assert ask(connect())[0] == 200
    for link in downloads:
        link.close()
        assert downloads_ended.acquire(timeout=60)


def test_a_stalled_download_is_given_up(connect, monkeypatch, caplog):
    monkeypatch.setattr(application, "STALLED_SECONDS", 0.1)
    connect().request("GET", "/endless")
    assert downloads_ended.acquire(timeout=60)
    wait_for(lambda: "stalled" in caplog.text)


def test_a_download_that_fails_gives_its_last_words_and_does_not_look_whole(connect):
    (link := connect()).request("GET", "/failing")
    with pytest.raises(http.client.IncompleteRead) as caught:
        link.getresponse().read()
    assert caught.value.partial == b"Incomplete"


def test_only_the_proxys_own_word_counts(connect, settings):
    def believed(proxy, addresses, **more):
        settings.TRUSTED_PROXY = proxy
        headers = {"X-Forwarded-For": addresses, "X-Forwarded-Proto": "https"} | more
        facts = ask(connect(), headers=headers)[1]
        return facts["address"], facts["https"]

    assert believed("", "192.0.2.1") == believed("192.0.2.9", "192.0.2.1") == ("127.0.0.1", False)
    assert believed("*", "192.0.2.1, 192.0.2.2") == ("192.0.2.2", True)
    assert believed("127.0.0.1", "192.0.2.1:80", X_Forwarded_For="192.0.2.3")[0] == "192.0.2.1"
    assert (
        believed("*", "[2001:db8::1]:80") == believed("*", "2001:db8::1") == ("2001:db8::1", True)
    )
    assert believed("*", "unknown")[0] == "127.0.0.1"


def test_it_listens_on_ipv6(connect):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("This machine has no IPv6")
    with web_server("::1") as connect_by_ipv6:
        assert ask(connect_by_ipv6())[1]["address"] == "::1"
