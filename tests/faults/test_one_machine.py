"""One `serve` on SQLite and the embedded broker, shared by all of these tests."""

import pytest

from tests.faults.backup import Backup
from tests.faults.common import CommonFaults
from tests.faults.disks import small_disk
from tests.faults.full_disk import FullDisk
from tests.faults.installs import Install
from tests.faults.runaways import LIMITS, Runaways
from tests.faults.serving import Serving


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("one-machine")


@pytest.fixture(scope="module")
def disk(folder):
    with small_disk(folder / "data") as disk:
        yield disk


@pytest.fixture(scope="module")
def install(folder, disk):
    with Install(folder, **LIMITS) as install:
        yield install


class TestOneMachine(Runaways, FullDisk, CommonFaults, Backup, Serving):
    """They run from the last class named to the first."""
