"""Processor time of importing large label files on SQLite: the release against this tree."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.common.release import RELEASE, released
from benchmarks.common.tables import table
from tests.needs import ROOT

CASES = {
    "new": "Each row labels an image",
    "corrections": "Each row corrects an imported label",
    "unmatched": "No row but one names an image",
    "repeated": "The rows name 1,000 images over and over",
}


def _measured(tree: Path, python: Path, rows: int, cases: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        environment = {name: x for name, x in os.environ.items() if not name.startswith("LABELAPP")}
        environment |= {"PYTHONPATH": str(tree), "LABELAPP_DATA_DIR": folder}
        command = [str(python), str(Path(__file__).with_name("in_one_tree.py")), str(rows), *cases]
        printed = subprocess.check_output(command, cwd=tree, env=environment, text=True)
    return json.loads(printed.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    given = parser.parse_args()
    cases = [case for case in CASES if case in given.cases]  # Corrections follow the new labels.
    trees = (released(), (ROOT, Path(sys.executable)))
    old, new = (_measured(*tree, given.rows, cases) for tree in trees)
    rows = []
    for case in cases:
        if old[case]["result"] != new[case]["result"]:
            raise SystemExit(f"The two trees' labels or warnings differ in the case {case}.")
        before, after = old[case]["seconds"], new[case]["seconds"]
        rows.append([CASES[case], f"{before:.1f} s", f"{after:.1f} s", f"{before / after:.1f}"])
    print(table([f"{given.rows:,} rows", f"Release {RELEASE}", "This code", "Ratio"], rows))


if __name__ == "__main__":
    main()
