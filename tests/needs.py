"""What some tests need beyond the repository. Missing, it is a skip; under CI, a failure."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def missing(reason):
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"CI must not skip: {reason}", pytrace=False)
    pytest.skip(reason)


def shared_data():
    folder = Path(os.environ.get("LABELAPP_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        missing(f"needs the test models and images in {folder} (set LABELAPP_TEST_DATA)")
    return folder


def released(commit):
    """What that release stored, from the folder `released` next to the test data."""
    folder = shared_data().parent / "released" / commit
    if not folder.is_dir():
        missing(f"needs the data of release {commit} in {folder}")
    return folder


def chromium():
    # The headless shell is the same engine without the window, and takes far less processor time.
    names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
    found = next(filter(None, map(shutil.which, [os.environ.get("CHROMIUM", ""), *names])), None)
    if found is None:
        missing("needs Chromium on PATH (or set CHROMIUM)")
    return found


def postgresql():
    """The folder of the server's programs, which Debian keeps off PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=0
    )
    if not found:
        missing("needs PostgreSQL's initdb on PATH")
    return Path(found).resolve().parent


def redis():
    return shutil.which("redis-server") or missing("needs redis-server on PATH")


def pgbouncer():
    found = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
    return found or missing("needs pgbouncer on PATH")
