"""Several real web processes under `serve`."""

import contextlib
import os
import shutil
import signal
import socket
import urllib.request

import psutil
import pytest
from django.core.management import CommandError, call_command
from prometheus_client.parser import text_string_to_metric_families

from labelapp.ops.management.commands import serve
from tests.live import Server, free_port, is_gone, wait_for


def scrape(server, name):
    request = urllib.request.Request(f"{server.url}/metrics", headers={"Authorization": "Bearer t"})
    with urllib.request.urlopen(request, timeout=60) as response:
        families = text_string_to_metric_families(response.read().decode())
    return [sample for family in families for sample in family.samples if sample.name == name]


def is_closed(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def test_they_count_together_are_replaced_and_outlive_nobody(tmp_path):
    flags = ["--no-workers", "--web-processes", "2"]
    with Server(tmp_path, flags=flags, LABELAPP_METRICS_TOKEN="t") as server:

        def web(without=()):
            found = server.processes("serving.web")
            return len(found) == 3 and not set(found) & set(without) and found

        _, *pair = wait_for(web)
        for resting in pair:  # so that the other answers
            resting.suspend()
            urllib.request.urlopen(f"{server.url}/healthz", timeout=60).close()
            resting.resume()
        pair[0].kill()
        first, *pair = wait_for(lambda: web(without=pair[:1]))
        requests = scrape(server, "labelapp_requests_total")
        assert [each.value for each in requests if each.labels["route"] == "/healthz"] == [2]
        if psutil.LINUX:
            sizes = scrape(server, "process_resident_memory_bytes")
            assert {int(each.labels["pid"]) for each in sizes} == {each.pid for each in pair}

        counters = first.environ()["PROMETHEUS_MULTIPROC_DIR"]
        server.process.kill()
        try:
            wait_for(lambda: all(map(is_gone, [first, *pair])) and is_closed(server.port), 60)
        finally:
            os.killpg(server.process.pid, signal.SIGKILL)  # the scheduler
            shutil.rmtree(counters)


@pytest.mark.parametrize("is_taken_late", [False, True])
def test_serve_does_not_take_another_program_for_its_own(db, monkeypatch, capsys, is_taken_late):
    port = free_port()
    with contextlib.ExitStack() as stack:

        def take_the_port():
            stack.enter_context(socket.create_server(("127.0.0.1", port)))

        monkeypatch.setattr(serve, "migrate", take_the_port)
        monkeypatch.setattr(signal, "signal", lambda *_: None)  # Ctrl-C stays pytest's.
        if not is_taken_late:
            take_the_port()
        with pytest.raises(CommandError, match="not start" if is_taken_late else "Cannot listen"):
            call_command("serve", "--no-demo", "--no-workers", port=port)
    assert "is at" not in capsys.readouterr().out
