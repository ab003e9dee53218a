"""What `serve` does with no fault, which only its real processes can show."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults.runs import Run
from tests.live import PASSWORD, submit, wait_for


def label_all(client, run):
    served = []
    while items := client.post(f"{run.path}/claim", count=3)["items"]:
        for item in items:
            client.post(f"{run.path}/labels", item=item["id"], label="cat")
            served.append(item["file_name"])
    return served


class Serving:
    def test_without_the_demo_a_link_makes_the_first_account(self, install):
        link = wait_for(lambda: re.search(r"http://\S+/join/\S+", install.log))[0]
        page = submit(link, username="first", password1=PASSWORD, password2=PASSWORD)
        assert "/projects/new/" in page
        assert "Demo" not in page

    def test_concurrent_annotators_never_share_an_image(self, install):
        run = Run(install, 60).start_scoring(audit_share=0.2)
        people = [install.client(name, "annotator", run.project) for name in "abcd"]
        run.finish()
        with ThreadPoolExecutor(4) as threads:
            # Or three of them may finish while the fourth still waits for the database.
            list(threads.map(lambda person: person.post(f"{run.path}/claim", count=3), people))
            shares = list(threads.map(lambda person: label_all(person, run), people))
        assert all(shares)
        assert sorted(int(name) for share in shares for name in share) == list(range(60))
        assert install.admin.get(f"{run.path}/metrics")["labelled"] == 60

    @pytest.mark.skipif(sys.platform != "linux", reason="reads the libraries that Linux has mapped")
    def test_each_process_loads_only_its_own_runtime(self, install, undisturbed):
        install.admin.get(f"{undisturbed.path}/metrics")
        install.admin.get(f"{undisturbed.path}/export.csv")

        def runtimes(word):
            processes = install.processes(word)
            assert processes
            paths = " ".join(each.path for process in processes for each in process.memory_maps())
            return {name for name in ("torch", "xgboost") if f"lib{name}" in paths}

        assert runtimes("serving.web") == runtimes(" beat") == set()
        assert runtimes("inference@") == {"torch"}
        assert runtimes("ranking@") == {"xgboost"}
