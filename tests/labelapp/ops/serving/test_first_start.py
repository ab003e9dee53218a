"""Real processes on an empty data folder."""

import re

import psutil

from tests.live import Server, is_gone, submit, wait_for


def test_the_demo_opens_with_its_printed_passwords_and_ctrl_c_ends_everything(tmp_path):
    with Server(tmp_path, demo=True) as server:
        passwords = dict(re.findall(r"^  (\w+) +(\S+)$", server.log, re.MULTILINE))
        assert set(passwords) == {"admin", "lead", "annotator"}
        for name, password in passwords.items():
            page = submit(f"{server.url}/sign-in/", username=name, password=password)
            assert "Demo: road signs" in page
        # Python itself prints a traceback if Ctrl-C meets a worker's process that is starting.
        admin = server.client()
        wait_for(lambda: admin.get("/queues/1")["ranker_version"], what="the first ranking")
        everything = server.processes()
        listening = {
            connection.laddr.ip
            for process in everything
            for connection in process.net_connections()
            if connection.status == psutil.CONN_LISTEN
        }
        assert listening == {"127.0.0.1"}
    assert server.process.returncode == 0
    assert len(everything) >= 6
    wait_for(lambda: all(map(is_gone, everything)), 10, "every process to end")
    assert "Traceback" not in server.log
