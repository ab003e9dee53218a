"""Uploads a model, runs it on a regression suite, and fails past a threshold.

LABELAPP_URL names the server, and LABELAPP_TOKEN holds a lead's token. With no threshold given, no
image may regress. Exit status: 0 passed, 1 the model failed the gate, 2 the gate could not run.
"""

import argparse
import contextlib
import io
import itertools
import sys
import time
import traceback
from collections.abc import Sequence
from pathlib import Path

from labelapp_client import Client, ClientError
from labelapp_client.gate.junit import Case, write_junit
from labelapp_client.gate.text import comparison, describe_regression, printable
from labelapp_client.gate.thresholds import Thresholds
from labelapp_client.replies import Run, Suite

PASSED, FAILED, COULD_NOT_RUN = 0, 1, 2
MOST_IMAGES_REPORTED = 1000


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("labelapp-gate", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("model", nargs="+", type=Path, help="its file, folder or files, or a table of predictions")
    add("--suite", type=int, required=True, metavar="ID")
    add("--baseline", type=int, metavar="ID", help="the model to compare with; it is the parent")
    add("--spec", type=Path, metavar="FILE")
    add("--name", help="the new model's; by default its file's")
    add("--not-trained-on-labels", action="store_true", help="none exported from the project")
    add("--max-regressions", type=int, metavar="N", help="images that only the baseline gets right")
    add("--max-accuracy-drop", type=float, metavar="SHARE", help="0.01 is one point on the suite")
    add("--min-accuracy", type=float, metavar="SHARE", help="on the suite, from 0 to 1")
    add("--allow-missing-classes", action="store_true", help="their images still count as wrong")
    add("--junit", type=Path, default="labelapp-gate.xml", metavar="FILE", help="(%(default)s)")
    add("--timeout", type=int, default=3600, metavar="SECONDS", help="for its jobs (%(default)s)")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # So that a gate which is killed does not leave an earlier one's pass behind.
        _write_error(options.junit, "The gate did not finish.")
        return _gate(options)
    except Exception as error:  # Python's own status for one is 1, which would blame the model.
        if not isinstance(error, ClientError | OSError):
            traceback.print_exc()
        print(f"The gate could not run. {printable(str(error))}", file=sys.stderr)
        with contextlib.suppress(OSError):
            _write_error(options.junit, str(error))
        return COULD_NOT_RUN


def _write_error(path: Path, message: str) -> None:
    write_junit(path, [Case("gate", "run", "error", message)])


def _gate(options: argparse.Namespace) -> int:
    limits = [options.max_regressions, options.max_accuracy_drop, options.min_accuracy]
    if limits == [None, None, None]:
        limits[0] = 0
    thresholds = Thresholds(limits[0], limits[1], limits[2], options.allow_missing_classes)
    thresholds.require_baseline(options.baseline is not None)
    with Client() as client:
        suite = client.suite(options.suite)
        run = _run(client, suite, options)
        if not (run.result and run.result.images):
            raise ClientError("The run tested no image.")
        regressed = list(itertools.islice(client.suite_run_images(run.id), MOST_IMAGES_REPORTED))
        log = [*comparison(suite, run, run.result, regressed), ""]
        log.append(f"Images    {client.url}/suite-runs/{run.id}/")
    print(*map(printable, log), sep="\n", flush=True)

    checks = thresholds.check(run, run.result)
    passed = all(check.passed for check in checks)
    cases = []
    for check in checks:
        print(
            printable(f"{'Passed' if check.passed else 'FAILED':9} {check.name}: {check.message}")
        )
        cases.append(Case("gate", check.name, None if check.passed else "failure", check.message))
    for image in regressed:
        # Regressions that the thresholds tolerate must not turn the report red.
        group, message = f"regressed.{image.label}", describe_regression(image)
        cases.append(Case(group, image.file_name, "skipped" if passed else "failure", message))
    write_junit(options.junit, cases, log)
    return PASSED if passed else FAILED


def _run(client: Client, suite: Suite, options: argparse.Namespace) -> Run:
    model = client.upload_model(
        suite.project,
        *options.model,
        spec=options.spec,
        parent=options.baseline,
        name=options.name,
        not_trained_on_labels=options.not_trained_on_labels,
    )
    print(f"Uploaded model {model.id}. Waiting for the server.", flush=True)
    deadline = time.monotonic() + options.timeout
    client.wait(model, timeout=options.timeout)
    started = client.run_suite(suite.id, model.id, baseline=options.baseline)
    job = client.wait(started, timeout=deadline - time.monotonic())
    run = client.suite_run(started.id)
    if run.result and run.result.rows_missing:  # Or a table could pass by leaving out hard images.
        raise ClientError(" ".join(job.warnings))
    return run
