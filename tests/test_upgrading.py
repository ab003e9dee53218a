"""What a release stored opens in today's code, as a data folder and as a backup."""

import csv
import io
import json
import re
import subprocess
import sys
import tarfile

import httpx2
import pytest

from tests import needs
from tests.live import Server

# In the sample: a queue in use, a paused disagreement queue, and the unfinished job's queue.
IN_USE, DISAGREEMENTS, UNFINISHED = 1, 2, 3


@pytest.fixture
def release():
    return needs.released("2fd4068")


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder)


def from_data_folder(release, server):
    unpack(release / "data.tar.xz", server.data_dir.parent)


def from_backup(release, server):
    folder = server.data_dir.parent
    unpack(release / "backup.tar.xz", folder)
    command = [sys.executable, needs.ROOT / "manage.py", "restore", folder / "backup"]
    subprocess.run(command, env=server.environment, check=True)


def fetched(client, path):
    found = client.get(path)
    return list(csv.DictReader(io.StringIO(found.decode()))) if path.endswith(".csv") else found


def assert_holds(found, recorded, place):
    """Later versions may add fields, and floats may differ in their last digits."""
    if isinstance(recorded, dict) and isinstance(found, dict):
        for key, value in recorded.items():
            assert key in found, f"{place} lacks {key}"
            assert_holds(found[key], value, f"{place} {key}")
    elif isinstance(recorded, list) and isinstance(found, list):
        assert len(found) == len(recorded), place
        for index, value in enumerate(recorded):
            assert_holds(found[index], value, f"{place} {index}")
    elif isinstance(recorded, str) and "?v=" in recorded:  # It changes with the decoding.
        assert found.partition("?")[0] == recorded.partition("?")[0], place
    else:
        expected = pytest.approx(recorded) if isinstance(recorded, float) else recorded
        assert found == expected, place


def assert_corrected(found, recorded):
    """Checks the figures whose method has changed, and takes them out of `recorded`."""
    del recorded["accuracy"]
    assert found["stopping"]["next_labels"] == recorded.pop("stopping")["next_labels"]
    if recorded["sign_off"]:
        signed, accuracy = recorded["sign_off"].pop("accuracy"), found["accuracy"]
        assert found["sign_off"]["accuracy"] == accuracy
        assert signed["low"] <= accuracy["estimate"] <= signed["high"]
        assert accuracy == pytest.approx(signed, abs=0.03)


def reopen(client, queue):
    url, token = f"{client.url}/api/v1/queues/{queue}/settings", f"Bearer {client.token}"
    reply = httpx2.patch(
        url, json={"state": "open"}, headers={"Authorization": token}, trust_env=False
    )
    reply.raise_for_status()


@pytest.mark.parametrize("install", [from_data_folder, from_backup])
def test_labels_and_results_come_back_and_the_work_goes_on(install, release, tmp_path):
    recorded = json.loads((release / "answers.json").read_text())
    server = Server(tmp_path, DJANGO_SETTINGS_MODULE="tests.quick_settings")
    install(release, server)
    with server:
        owner = server.client("owner")
        owner.finish({"job": recorded["unfinished_job"]})
        for path, answer in recorded["answers"].items():
            found = fetched(owner, path)
            if path.endswith("/metrics"):
                assert_corrected(found, answer)
            assert_holds(found, answer, path)

        address = re.search(r"/images/\d+\?v=\w+", json.dumps(recorded))[0]
        assert owner.get(address).startswith(b"\x89PNG")

        reopen(owner, DISAGREEMENTS)
        given = {}
        for queue in (IN_USE, DISAGREEMENTS, UNFINISHED):
            [item] = owner.post(f"/queues/{queue}/claim", count=1)["items"]
            assert owner.get(item["image_url"].removeprefix("/api/v1"))
            feedback = owner.post(f"/queues/{queue}/labels", item=item["id"], label="7")
            # A disagreement queue tells no prediction.
            assert (feedback["predicted"] is None) == (queue == DISAGREEMENTS)
            given[item["file_name"]] = "7"
        owner.finish(owner.post(f"/queues/{IN_USE}/retrain"))
        for job in owner.get("/projects/1/jobs")["items"]:
            owner.finish({"job": job["id"]})

        path = f"/queues/{IN_USE}/export.csv"
        before, after = (
            {row["file_name"]: row["label"] for row in rows}
            for rows in (recorded["answers"][path], fetched(owner, path))
        )
        assert after == before | given
        assert len(after) == len(before) + 3
    assert "Traceback" not in server.log
