"""The disk is full during an upload, an answer and a job."""

import zlib

import numpy as np
import pytest
import requests

from tests.faults.common import SIGNALS, second_attempts
from tests.faults.runs import Run
from tests.labelapp.helpers import CLASSES, npz
from tests.live import wait_for

MIB = 2**20
LARGE = 64  # images, which make 4 MiB


def send(install, method, path, **options):
    headers = {"Authorization": f"Bearer {install.admin.token}"}
    url = f"{install.url}/api/v1{path}"
    return requests.request(method, url, headers=headers, timeout=120, **options)


def assert_refused(reply):
    assert reply.status_code == 507
    assert "disk is full" in reply.json()["detail"]


def holdings(install):
    paths = [*install.data_dir.glob("files/*/**/*"), *install.data_dir.glob("tmp/*upload*")]
    counts = "SELECT (SELECT COUNT(*) FROM pools_pool), (SELECT COUNT(*) FROM jobs_job)"
    return {*paths, *install.rows(counts)}


class FullDisk:
    @pytest.fixture
    def pools(self, install):
        """The path of a new project's pools."""
        project = install.admin.post("/projects", name="Pets", classes=CLASSES)["id"]
        install.wait_until_idle()
        return f"/projects/{project}/pools"

    @pytest.fixture
    def large(self):
        return npz(np.random.default_rng(0).integers(0, 256, (LARGE, 256, 256), np.uint8))

    def test_an_upload_to_a_full_disk_leaves_nothing(self, install, disk, pools, large):
        before = holdings(install)
        # It fails while the web server spools it, while it is stored, and while Django copies it.
        cases = [(large, MIB), (large[: MIB // 4], 0), *[(large, 6 * MIB)] * disk.is_mounted]
        for content, room in cases:
            with disk.full(install, room):
                assert_refused(send(install, "POST", pools, files={"file": ("a.npz", content)}))
            assert holdings(install) == before
        pool = send(install, "POST", pools, files={"file": ("a.npz", large)}).json()
        assert install.admin.get(f"/pools/{install.admin.finish(pool)['id']}")["images"] == LARGE

    def test_an_upload_in_chunks_goes_on_once_there_is_room(self, install, disk, pools, large):
        upload = install.admin.post("/uploads", name="a.npz", size=len(large))["id"]

        def put(start, stop):
            place = {"offset": start, "crc32": zlib.crc32(large[:stop])}
            return send(install, "PUT", f"/uploads/{upload}", params=place, data=large[start:stop])

        assert put(0, MIB).ok
        with disk.full(install, MIB // 8):
            assert_refused(put(MIB, MIB + MIB // 4))
        assert put(MIB, len(large)).ok
        pool = send(install, "POST", pools, data={"file_upload": upload}).json()
        assert install.admin.get(f"/pools/{install.admin.finish(pool)['id']}")["images"] == LARGE

    def test_answers_and_scoring_wait_for_room(self, install, disk, undisturbed, labelling):
        run = Run(install)
        with labelling() as annotator, install.gate(SIGNALS, committed=True, passing=1) as gate:
            run.start_scoring()
            wait_for(gate.held)
            logged = len(install.log)
            with disk.full(install):
                gate.open()
                wait_for(lambda: annotator.setbacks)
                if disk.is_mounted:
                    wait_for(lambda: f"Job {run.job} failed in" in install.log[logged:])
        assert set(annotator.setbacks) == {507 if disk.is_mounted else 503}
        assert run.finish().scores() == undisturbed.scored
        assert bool(second_attempts(run)) >= disk.is_mounted
