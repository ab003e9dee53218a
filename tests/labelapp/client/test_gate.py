import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from labelapp.core.classifiers.models import ModelVersion
from labelapp.features.suites.models import SuiteEntry
from labelapp_client import Client, ClientError
from labelapp_client.gate.command import main
from labelapp_client.gate.thresholds import Thresholds
from labelapp_client.replies import Result, Run, RunModel
from tests.labelapp.features.suites.versions import two_versions
from tests.labelapp.helpers import drain
from tests.live import wait_for
from tests.models import write_onnx_classifier
from tests.needs import ROOT


def reported(problem):
    """Names and messages from the JUnit file, whose counters must agree with its cases."""
    root = ElementTree.parse("labelapp-gate.xml").getroot()
    cases = root.findall(f"testsuite/testcase[{problem}]")
    counter = problem if problem == "skipped" else f"{problem}s"
    assert root.get(counter, root[0].get(counter)) == root[0].get(counter) == str(len(cases))
    assert set(root.attrib) == {"tests", "failures", "errors"}  # Jenkins refuses "skipped" here
    return {case.get("name"): case[0].get("message") for case in cases}


def test_the_gate_fails_passes_or_says_that_it_could_not_run(token, site, tmp_path, capsys):
    versions = two_versions(site, tmp_path)
    suite = site.admin.post("/suites", name="Release", pool=versions.pool)["id"]
    on_suite = ["--suite", str(suite)]
    against = [*on_suite, "--baseline", str(versions.old)]
    first, *others = versions.names(True, False)
    SuiteEntry.objects.filter(file_name=first).update(file_name="ü\x1b\n\uffff]]>.png")

    command = [sys.executable, "-m", "labelapp_client.gate", "new.onnx", *against]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "ascii"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as gate:
        wait_for(lambda: drain() or gate.poll() is not None)
        log = gate.stdout.read()
    assert gate.returncode == 1
    assert list(reported("failure")) == ["max-regressions", r"ü\x1b\n\uffff]]>.png", *others]
    counts = versions.counts()
    row = "40 {accuracy:.2%} {baseline_accuracy:.2%} {regressed} {fixed} {still_wrong} (all)"
    assert row.format(**counts) in " ".join(log.split())
    assert "\x1b" not in log
    assert f"(model {versions.old}, spec revision 1)" in log
    assert ModelVersion.objects.latest("id").parent_id == versions.old

    # The limits cover exported images too, which the log gives apart.
    site.admin.http.get(f"/api/v1/pools/{versions.pool}/export?scope=training")
    tolerant = ["new.onnx", *against, "--max-regressions", str(counts["regressed"])]
    for statement, is_exposed in (([], True), (["--not-trained-on-labels"], False)):
        assert main([*tolerant, *statement]) == 0
        assert ("(unexposed)" in capsys.readouterr().out) == is_exposed
    assert (reported("failure"), len(reported("skipped"))) == ({}, counts["regressed"])

    write_onnx_classifier(tmp_path / "two.onnx", classes=2)
    (tmp_path / "two.json").write_text('{"classes": ["cat", "dog"]}')
    assert main(["two.onnx", *on_suite, "--spec", "two.json", "--min-accuracy", "0.01"]) == 1
    assert "bird" in reported("failure")["classes"]

    for cause, arguments in {
        "nothing to compare with": ["new.onnx", *on_suite],
        "not nan": ["new.onnx", *against, "--max-accuracy-drop", "nan"],
        "not 90": ["new.onnx", *against, "--min-accuracy", "90"],
        "no suite 999": ["new.onnx", *against, "--suite", "999"],
        "absent.onnx": ["absent.onnx", *against],
        "did not succeed": ["two.json", *against],
    }.items():
        assert main(arguments) == 2
        assert cause in reported("error")["run"]
        assert cause in (log := log + str(capsys.readouterr()))
    assert token not in log


@pytest.mark.parametrize(
    ("limits", "changes", "passes"),
    [
        ((3, None, None), (3, 0, 90), True),
        ((2, None, None), (3, 7, 90), False),
        ((None, 0.03, None), (4, 1, 90), True),
        ((None, 0.03, None), (5, 1, 90), False),
        ((None, None, 0.57), (0, 7, 50), True),
        ((None, None, 0.58), (0, 7, 50), False),
        ((0, 0, 0.1), (0, 20, 0), True),
        # No model could fail these.
        ((0, 0, None), (0, 20, 0), None),
        ((93, None, None), (3, 0, 90), None),
        ((None, 1, 0), (3, 0, 90), None),
    ],
)
def test_a_limit_is_inclusive_and_must_be_within_reach(limits, changes, passes):
    regressed, fixed, still_right = changes
    result = Result.model_construct(
        images=100, wrong=100 - fixed - still_right, regressed=regressed, fixed=fixed
    )
    model = RunModel(id=1, name="a", revision=1, missing_classes=[])
    run, thresholds = (
        Run(id=1, model=model, baseline=model, result=None),
        Thresholds(*limits, False),
    )
    if passes is None:
        with pytest.raises(ClientError, match="would pass this gate"):
            thresholds.check(run, result)
    else:
        assert all(check.passed for check in thresholds.check(run, result)) == passes


def test_a_table_of_predictions_passes_only_with_a_row_for_every_image(token, site, desk, tmp_path):
    site.import_labels(desk.pool, desk.truth)
    suite = site.admin.post("/suites", name="Release", pool=desk.pool)["id"]
    *rows, last = (f"{name},{label}\n" for name, label in desk.truth.items())
    table = tmp_path / "predictions.csv"
    table.write_text("".join(["file_name,predicted\n", *rows]))
    arguments = [table.name, "--suite", str(suite), "--baseline", str(desk.model)]
    assert main(arguments) == 2
    assert "no row for 1 of the suite's images, such as 0011.png" in reported("error")["run"]

    with Client() as client:
        model = ModelVersion.objects.latest("id").pk
        client.wait(queue := client.create_queue(model, desk.pool, method="random"))
        assert [each.file_name for each in client.missing_rows(queue.id)] == ["0011.png"]
        table.write_text(table.read_text() + last)
        client.wait(client.add_rows(model, table))
        drain()
        assert not list(client.missing_rows(queue.id))
    assert main(arguments) == 0
